/** The Scene as the server sends it. These types must match viewer/diagram/scene.py. */

/**
 * @typedef {object} View
 * @property {string} [root]
 * @property {readonly string[]} [open]
 * @property {readonly string[]} [closed]
 * @property {"" | "open" | "closed"} [all]
 * @property {"" | "flat" | "grouped"} [grouping]
 * @property {readonly string[]} [picks]
 * @property {readonly string[]} [unrolled]
 * @property {readonly string[]} [options]
 * @property {readonly string[]} [only]
 *
 * @typedef {{keys: string[], titles: string[], current: number}} Picker
 * @typedef {[name: string, text: string, key?: string]} Row
 * @typedef {{x: number, y: number, w: number, h: number}} Rect
 *
 * @typedef {object} Box
 * @property {"node" | "group" | "input" | "output" | "frame" | "graph" | "stub" | "port"} kind
 * @property {number} x
 * @property {number} y
 * @property {number} w
 * @property {number} h
 * @property {string} [key]
 * @property {string} [title]
 * @property {string} [note]
 * @property {string} [family]
 * @property {Row[]} [rows]
 * @property {number} [parent]
 * @property {"open" | "close"} [toggle]
 * @property {string} [enter]
 * @property {number} [jump]
 * @property {boolean} [stacked]
 * @property {Picker} [picker]
 * @property {string[]} [members]
 *
 * @typedef {{key: string, source: number, target: number, points: number[], dashed?: boolean,
 *   members?: string[]}} Edge
 * @typedef {[x: number, y: number, lines: string[], edge: number, kind: "type" | "operand"]} Label
 * @typedef {{name: string, text: string, key?: string, note?: string}} LegendEntry
 *
 * @typedef {object} Scene
 * @property {View} view
 * @property {number} width
 * @property {number} height
 * @property {number} start
 * @property {{root: string, title: string, owner: string}[]} crumbs
 * @property {Box[]} boxes
 * @property {Edge[]} edges
 * @property {Label[]} labels
 * @property {boolean} [flat]
 * @property {boolean} [horizontal]
 * @property {{root: string, title: string, taken: boolean}[]} [branches]
 * @property {number} [revealed]
 * @property {LegendEntry[]} [legend]
 * @property {Record<string, string>} [folded] For each part that is folded into an edge, the edge's key.
 * @property {string} [revision] The revision of the files that were drawn.
 * @property {boolean} [is_onnx]
 * @property {boolean} [takes_sizes]
 */

/** The root that asks for the main graph of a model whose first screen shows a body. */
export const MAIN_GRAPH = "g:";

export const CHAR_WIDTH = 0.61;
export const TITLE_SIZE = 12;
export const ROW_SIZE = 11;
export const LABEL_SIZE = 10;
export const HEADER_HEIGHT = 24;
export const ROW_HEIGHT = 16;
export const ROWS_PADDING = 3;
export const LABEL_LINE_HEIGHT = 11;
export const TEXT_INSET = 8;
export const BUNDLE_WIDTH = 2.5;
export const TOGGLE_WIDTH = 20;
export const PICKER_WIDTH = 184;

const BEYOND_LATIN = /[\u1100-\uffff]/;
const WIDE = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}\uff01-\uff60]/gu;

/** @param {string} text @param {number} size */
export function textWidth(text, size) {
  return (BEYOND_LATIN.test(text) ? text.replace(WIDE, "  ") : text).length * CHAR_WIDTH * size;
}

/** Checks whether other boxes lie inside this box. @param {Box} box */
export const isContainer = (box) => box.kind === "frame" || box.kind === "graph";

/**
 * Checks for a stub or a port, which belongs to an edge's route and is not a part of the model.
 * @param {Box} box
 */
export const isConnector = (box) => box.kind === "stub" || box.kind === "port";

/** Returns the values that an edge, a port or a stub carries. @param {Edge | Box} part */
export const valuesOn = (part) => part.members ?? [part.key ?? ""];

/** @param {Box} box @param {number} row */
export const rowTop = (box, row) => box.y + HEADER_HEIGHT + ROWS_PADDING + row * ROW_HEIGHT;

/** Returns the height of a box's header and rows. @param {Box} box */
export const headHeight = (box) =>
  HEADER_HEIGHT + (box.rows ? box.rows.length * ROW_HEIGHT + 2 * ROWS_PADDING : 0);

/** @param {Label} label @returns {Rect} */
export function labelRect([x, y, lines]) {
  let w = 0;
  for (const line of lines) w = Math.max(w, textWidth(line, LABEL_SIZE));
  return { x: x - w / 2, y, w, h: lines.length * LABEL_LINE_HEIGHT };
}

/** @param {Edge} edge @returns {Rect} */
export function edgeRect({ points }) {
  let left = Infinity;
  let top = Infinity;
  let right = -Infinity;
  let bottom = -Infinity;
  for (let at = 0; at < points.length; at += 2) {
    left = Math.min(left, points[at]);
    right = Math.max(right, points[at]);
    top = Math.min(top, points[at + 1]);
    bottom = Math.max(bottom, points[at + 1]);
  }
  return { x: left, y: top, w: right - left, h: bottom - top };
}

/**
 * Returns the point at `t` (0 to 1) on the cubic Bézier curve that starts at points[at].
 * @param {number[]} points @param {number} at @param {number} t @param {boolean} [horizontal]
 */
export function curvePoint(points, at, t, horizontal) {
  const across = t * t * (3 - 2 * t);
  const along = 1.5 * t * (1 - t) + t * t * t;
  return {
    x: points[at] + (points[at + 2] - points[at]) * (horizontal ? along : across),
    y: points[at + 1] + (points[at + 3] - points[at + 1]) * (horizontal ? across : along),
  };
}
