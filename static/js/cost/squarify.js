/** Divides a rectangle in proportion to amounts, keeping the pieces near square (Bruls, Huizing and van Wijk). */

/** @import { Rect } from "viewer/canvas/scene" */

/** @param {number[]} amounts Above zero, and best largest first. @param {Rect} room @returns {Rect[]} */
export function squarify(amounts, room) {
  const scale = (room.w * room.h) / amounts.reduce((sum, amount) => sum + amount, 0);
  const areas = amounts.map((amount) => amount * scale);
  /** @type {Rect[]} */
  const pieces = [];
  let { x, y, w, h } = room;
  while (pieces.length < areas.length) {
    const isColumn = w >= h;
    const strip = nextStrip(areas, pieces.length, isColumn ? h : w);
    const depth = strip.reduce((sum, area) => sum + area, 0) / (isColumn ? h : w);
    let along = 0;
    for (const area of strip) {
      const length = area / depth;
      pieces.push(
        isColumn ? { x, y: y + along, w: depth, h: length } : { x: x + along, y, w: length, h: depth },
      );
      along += length;
    }
    if (isColumn) [x, w] = [x + depth, w - depth];
    else [y, h] = [y + depth, h - depth];
  }
  return pieces;
}

/**
 * Returns the next strip of areas. It grows while that makes its worst piece more square.
 * @param {number[]} areas @param {number} first @param {number} side
 */
function nextStrip(areas, first, side) {
  let [sum, least, most, worst, end] = [0, Infinity, 0, Infinity, first];
  for (; end < areas.length; end++) {
    [sum, least, most] = [sum + areas[end], Math.min(least, areas[end]), Math.max(most, areas[end])];
    const depthSquared = (sum / side) ** 2;
    const ratio = Math.max(most / depthSquared, depthSquared / least);
    if (ratio > worst) break;
    worst = ratio;
  }
  return areas.slice(first, end);
}
