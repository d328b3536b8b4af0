/** Computes the treemap: which parts get a tile, and how many levels fit in the space. */

import { squarify } from "viewer/cost/squarify";
import { h } from "viewer/shell/dom";
import { bytesText, counted } from "viewer/text/figures";

/** @import { Rect } from "viewer/canvas/scene" */
/** @import { Part } from "viewer/cost/types" */

/**
 * @typedef {object} Tile
 * @property {Part[]} path The path to this tile's part, from below the part that is shown.
 * @property {Rect} rect
 * @property {HTMLElement} element
 */

const HEADER_PX = 18;
const PADDING_PX = 2;
const DEEPEST = 5;
/** Parts with less room than this, in square pixels, share a tile. */
const SMALLEST_AREA = 160;
const FEWEST_OWN_TILES = 1;

/** Returns the tiles. Outer tiles come before the tiles inside them. @param {Part} part @param {Rect} room */
export function tilesOf(part, room) {
  /** @type {Tile[]} */
  const tiles = [];
  /** @type {[Part, Part[], Rect][]} */
  const waiting = [[part, [], room]];
  for (const [holder, above, inside] of waiting) {
    const parts = fitting(holder, inside);
    const rects = squarify(
      parts.map(({ bytes }) => bytes),
      inside,
    );
    for (const [at, child] of parts.entries()) {
      const [path, rect] = [[...above, child], rects[at]];
      const isOpen = Boolean(
        branches(child) && child.kind !== "rest" && path.length < DEEPEST && rect.w > 72 && rect.h > 52,
      );
      tiles.push({ path, rect, element: elementOf(child, nameIn(holder, child), rect, isOpen) });
      if (!isOpen) continue;
      const [w, h] = [rect.w - 2 * PADDING_PX, rect.h - HEADER_PX - PADDING_PX];
      waiting.push([child, path, { x: rect.x + PADDING_PX, y: rect.y + HEADER_PX, w, h }]);
    }
  }
  return tiles;
}

/**
 * Returns a part's children. The smallest are merged into one part, which the user can open too.
 * @param {Part} part @param {Rect} room @returns {Part[]}
 */
function fitting(part, room) {
  const children = (part.children?.length ? part.children : [part]).filter(({ bytes }) => bytes > 0);
  const least = (part.bytes * SMALLEST_AREA) / (room.w * room.h);
  const small = children.findIndex(({ bytes }) => bytes < least);
  // Some of many equal parts must be drawn, or zooming in on the rest would show the same tile again.
  const own = Math.max(small, FEWEST_OWN_TILES, small === 0 ? Math.floor(part.bytes / least / 4) : 0);
  if (small < 0 || children.length - own < 2) return children;
  const rest = children.slice(own);
  const bytes = rest.reduce((sum, child) => sum + child.bytes, 0);
  const name = `${counted(rest.length, "more part")}`;
  return [...children.slice(0, own), { name, kind: "rest", bytes, children: rest }];
}

/** Checks whether zooming in would show more than one part. @param {Part} part */
export function branches(part) {
  let inner = part;
  while (inner.children?.length === 1) inner = inner.children[0];
  return Boolean(inner.children?.length);
}

/**
 * Returns a tensor's label without its module, because the tile around it names the module.
 * @param {Part} holder @param {Part} part
 */
function nameIn(holder, { name }) {
  const at = name.indexOf(`${holder.name}: `);
  return at === 0 || name[at - 1] === "." ? name.slice(at + holder.name.length + 2) : name;
}

/**
 * Returns the background of a closed part: one band for each kind of bytes, in proportion to its share.
 * @param {Part} part
 */
function bandsOf(part) {
  /** @type {Map<string, number>} */
  const byKind = new Map();
  const parts = [part];
  for (const { kind, bytes, children } of parts) {
    if (children?.length) for (const child of children) parts.push(child);
    else byKind.set(kind, (byKind.get(kind) ?? 0) + bytes);
  }
  let reached = 0;
  const bands = [...byKind]
    .sort((one, other) => other[1] - one[1])
    .map(([kind, bytes]) => {
      reached += bytes;
      return `${fillOf(kind)} 0 ${((100 * reached) / part.bytes).toFixed(1)}%`;
    });
  return `linear-gradient(${bands.join(", ")})`;
}

/** @param {string} kind */
export const fillOf = (kind) => `color-mix(in srgb, var(--tone-${kind}, var(--muted)) 34%, var(--panel))`;

/** @param {Part} part @param {string} name @param {Rect} rect @param {boolean} isOpen */
function elementOf(part, name, rect, isOpen) {
  const [left, top] = [Math.round(rect.x), Math.round(rect.y)];
  const [width, height] = [Math.round(rect.x + rect.w) - left, Math.round(rect.y + rect.h) - top];
  const ground = isOpen ? "" : `background: ${bandsOf(part)}`;
  const hasName = width > 34 && height >= HEADER_PX;
  const hasSize = isOpen ? width > 130 : width > 54 && height >= 2 * HEADER_PX - 2;
  return h(
    "div",
    {
      class: isOpen ? "tile open" : "tile",
      style: `left: ${left}px; top: ${top}px; width: ${width}px; height: ${height}px; ${ground}`,
    },
    hasName && h("span", { class: /\d$/.test(name) && "numbered" }, h("bdi", null, name)),
    " ",
    hasSize && h("small", null, bytesText(part.bytes)),
  );
}
