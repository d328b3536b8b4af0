/** The view state, and how it is written in a link's fragment. A new field is one row in FIELDS. */

/** @import { View } from "viewer/canvas/scene" */

/**
 * The middle of the window lies (dx, dy) from the top left corner of the box with this key.
 * @typedef {{key: string, dx: number, dy: number, zoom: number}} Anchor
 *
 * @typedef {object} ViewState
 * @property {string} root
 * @property {readonly string[]} open
 * @property {readonly string[]} closed
 * @property {"" | "open" | "closed"} all
 * @property {"" | "flat" | "grouped"} grouping
 * @property {readonly string[]} picks
 * @property {readonly string[]} unrolled
 * @property {readonly string[]} options
 * @property {"" | "off"} minimap
 * @property {readonly string[]} only A trace. Nothing outside it is drawn.
 * @property {readonly string[]} trace "up" or "down" and a key, or "between" and two.
 * @property {readonly string[]} dims Sizes of symbols, as "batch=1".
 * @property {readonly string[]} shapes Shapes of inputs, as "image=1x3x224x224".
 * @property {readonly string[]} inputValues Values of small inputs, as "use_cache_branch=true".
 * @property {string} query
 * @property {string} hit The key of the query's current hit.
 * @property {"" | "open"} outline
 * @property {string} panel The open tab of the Answers panel.
 * @property {string} colour What the graph is coloured by, if not by operator family.
 * @property {string} target The runtime that the Target tab checks against, as `--target` names it.
 * @property {string} toml The text of a target file, which is used in place of `target`.
 * @property {string} tensor The key of the tensor whose view is open.
 * @property {string} slice
 * @property {string} cell The row and column at the top left of the tensor view's grid.
 * @property {"" | "stored"} values
 * @property {string} selection The selected part. Of several, it is the one that the inspector describes.
 * @property {readonly string[]} selected All selected parts in order, if there are several. Read it with `selectedKeys`.
 * @property {Anchor | null} camera Null for the opening position.
 */

/**
 * @template T
 * @typedef {{empty: T, write: (value: T) => string, read: (text: string) => T}} Codec
 */

/** Pasted text can hold half of a surrogate pair, which has no encoding. @param {string} key */
const writeKey = (key) =>
  encodeURIComponent(key.replace(/\p{Surrogate}/gu, "\uFFFD")).replace(/%(3A|2F|40)/g, decodeURIComponent);

/** @type {Codec<string>} */
const KEY = { empty: "", write: writeKey, read: decodeURIComponent };

/** @type {Codec<readonly string[]>} */
const KEYS = {
  empty: [],
  write: (keys) => keys.map(writeKey).sort().join(","),
  read: (text) => [...new Set(text.split(",").filter(Boolean).map(decodeURIComponent))],
};

/** @type {Codec<readonly string[]>} */
const ORDERED_KEYS = { ...KEYS, write: (keys) => keys.map(writeKey).join(",") };

/** @type {Codec<readonly string[]>} */
const SETTINGS = { ...KEYS, write: (settings) => KEYS.write(settings).replaceAll("%3D", "=") };

/** @type {Codec<readonly string[]>} */
const TRACE = {
  empty: [],
  write: (trace) => trace.map(writeKey).join(","),
  read: (text) =>
    /^(up|down|between,[^,]+),[^,]+$/.test(text) ? text.split(",").map(decodeURIComponent) : [],
};

/** @param {string[]} words @returns {Codec<string>} */
const oneOf = (...words) => ({
  empty: "",
  write: String,
  read: (text) => (words.includes(text) ? text : ""),
});

/** @type {Codec<Anchor | null>} */
const ANCHOR = {
  empty: null,
  write: (at) =>
    at
      ? [writeKey(at.key), Math.round(at.dx), Math.round(at.dy), Number(at.zoom.toPrecision(4))].join(",")
      : "",
  read(text) {
    const [key, ...numbers] = text.split(",");
    const [dx, dy, zoom] = numbers.map(Number);
    return [dx, dy, zoom].every((number) => Math.abs(number) < Number.MAX_SAFE_INTEGER) && zoom > 0
      ? { key: decodeURIComponent(key), dx, dy, zoom }
      : null;
  },
};

/**
 * `drawn` marks the fields that make up the server's View.
 * @type {{name: keyof ViewState, param: string, codec: Codec<any>, drawn?: boolean}[]}
 */
const FIELDS = [
  { name: "root", param: "root", codec: KEY, drawn: true },
  { name: "open", param: "open", codec: KEYS, drawn: true },
  { name: "closed", param: "closed", codec: KEYS, drawn: true },
  { name: "all", param: "all", codec: oneOf("open", "closed"), drawn: true },
  { name: "grouping", param: "grouping", codec: oneOf("flat", "grouped"), drawn: true },
  { name: "picks", param: "picks", codec: KEYS, drawn: true },
  { name: "unrolled", param: "unrolled", codec: KEYS, drawn: true },
  { name: "options", param: "options", codec: KEYS, drawn: true },
  { name: "minimap", param: "minimap", codec: oneOf("off") },
  { name: "only", param: "only", codec: TRACE, drawn: true },
  { name: "trace", param: "trace", codec: TRACE },
  { name: "dims", param: "dim", codec: SETTINGS },
  { name: "shapes", param: "shape", codec: SETTINGS },
  { name: "inputValues", param: "input_value", codec: SETTINGS },
  { name: "query", param: "q", codec: KEY },
  { name: "hit", param: "hit", codec: KEY },
  { name: "outline", param: "outline", codec: oneOf("open") },
  { name: "panel", param: "panel", codec: KEY },
  { name: "colour", param: "colour", codec: KEY },
  { name: "target", param: "target", codec: KEY },
  { name: "toml", param: "toml", codec: KEY },
  { name: "tensor", param: "tensor", codec: KEY },
  { name: "slice", param: "slice", codec: KEY },
  { name: "cell", param: "cell", codec: KEY },
  { name: "values", param: "values", codec: oneOf("stored") },
  { name: "selection", param: "sel", codec: KEY },
  { name: "selected", param: "selected", codec: ORDERED_KEYS },
  { name: "camera", param: "at", codec: ANCHOR },
];
const DRAWN = FIELDS.filter((field) => field.drawn);

/**
 * UPGRADES[0] rewrites the parameters of a version 1 link as those of version 2, and so on.
 * @type {((params: Map<string, string>) => void)[]}
 */
const UPGRADES = [];
const VERSION = UPGRADES.length + 1;

/** @param {ViewState} state */
export function toFragment(state) {
  const written = FIELDS.map(({ name, param, codec }) => [param, codec.write(state[name])]);
  const parts = written.filter(([, text]) => text).map((part) => part.join("="));
  return parts.length ? `#v=${VERSION}&${parts.join("&")}` : "";
}

/**
 * Returns the fragment for the page's address. It is never empty, because the reader's own settings would then
 * replace the defaults that the sender saw.
 * @param {ViewState} state
 */
export const linkFragment = (state) => toFragment(state) || `#v=${VERSION}`;

/**
 * Parses a link's fragment. A field that cannot be read keeps its default.
 * @param {string} fragment
 * @returns {ViewState}
 */
export function fromFragment(fragment) {
  const params = new Map([...fragment.matchAll(/[#&](\w+)=([^&]*)/g)].map(([, name, text]) => [name, text]));
  const version = Math.max(1, Number(params.get("v")) || VERSION);
  for (const upgrade of UPGRADES.slice(version - 1)) upgrade(params);
  const entries = FIELDS.map(({ name, param, codec }) => {
    const text = params.get(param);
    try {
      return [name, text ? codec.read(text) : codec.empty];
    } catch {
      return [name, codec.empty];
    }
  });
  const state = Object.fromEntries(entries);
  return changed(state, { selection: state.selection || (state.selected[0] ?? "") });
}

/**
 * Applies a change. Selecting a part that is not among several selected ones replaces them all.
 * @param {ViewState} state @param {Partial<ViewState>} change
 * @returns {ViewState}
 */
export function changed(state, change) {
  const next = { ...state, ...change };
  const isSeveral = next.selected.length > 1 && next.selected.includes(next.selection);
  return isSeveral || !next.selected.length ? next : { ...next, selected: [] };
}

/**
 * Returns the keys of all selected parts, whether there are none, one or several.
 * @param {ViewState} state
 * @returns {readonly string[]}
 */
export const selectedKeys = ({ selection, selected }) =>
  selected.length || !selection ? selected : [selection];

/**
 * Returns the fields of the state that the server draws, without those at their defaults.
 * @param {ViewState} state
 * @returns {View}
 */
export function viewOf(state) {
  const given = DRAWN.filter(({ name, codec }) => codec.write(state[name]));
  return Object.fromEntries(given.map(({ name }) => [name, state[name]]));
}

/**
 * Returns the change of state that shows this view.
 * @param {View} view
 * @returns {Partial<ViewState>}
 */
export function showing(view) {
  return Object.fromEntries(DRAWN.map(({ name, codec }) => [name, Reflect.get(view, name) ?? codec.empty]));
}

/** @param {Partial<ViewState>} one @param {Partial<ViewState>} other */
export function sameView(one, other) {
  return DRAWN.every(
    ({ name, codec }) => codec.write(one[name] ?? codec.empty) === codec.write(other[name] ?? codec.empty),
  );
}
