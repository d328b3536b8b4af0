/** Finds the part of the picture that is under the pointer. */

import { captionLeft } from "viewer/canvas/frames";
import {
  curvePoint,
  HEADER_HEIGHT,
  headHeight,
  isContainer,
  ROW_HEIGHT,
  rowTop,
  TOGGLE_WIDTH,
} from "viewer/canvas/scene";

/** @import { Point } from "viewer/canvas/camera" */
/** @import { Picture } from "viewer/canvas/picture" */
/** @import { Box, Edge, Rect } from "viewer/canvas/scene" */

/**
 * @typedef {object} Hit
 * @property {"box" | "toggle" | "row" | "edge"} part
 * @property {string} key What a click selects.
 * @property {Box} [box]
 * @property {string[]} [values] All the values of a bundle, or of a box for several inputs or outputs.
 */

const EDGE_REACH_PX = 5;
const CURVE_STEPS = 12;
/** Below this zoom, buttons, rows and labels are too small to aim at. */
const DETAIL_ZOOM = 0.45;

/**
 * @param {Picture} picture @param {Point} point In the Scene. @param {number} zoom @param {Rect} seen
 * @returns {Hit | undefined}
 */
export function hitTest(picture, point, zoom, seen) {
  const { boxes, edges, labels, horizontal } = picture.scene;
  const spot = { ...point, w: 0, h: 0 };
  const under = picture.boxIndex.within(spot).map((index) => boxes[index]);
  const box = under.findLast(
    (candidate) =>
      candidate.kind !== "port" &&
      (!isContainer(candidate) || point.y <= candidate.y + headHeight(candidate)),
  );
  if (box) return zoom < DETAIL_ZOOM ? wholeBox(box) : partOfBox(box, point, seen);

  const label = zoom < DETAIL_ZOOM ? undefined : picture.labelIndex.within(spot)[0];
  if (label !== undefined) return wholeEdge(edges[labels[label][3]]);

  let reach = Math.min(EDGE_REACH_PX / zoom, 40);
  const around = { x: point.x - reach, y: point.y - reach, w: 2 * reach, h: 2 * reach };
  /** @type {Hit | undefined} */
  let nearest;
  for (const index of picture.edgeIndex.within(around)) {
    const distance = distanceToCurve(edges[index].points, point, reach, horizontal);
    if (distance < reach) [nearest, reach] = [wholeEdge(edges[index]), distance];
  }
  return nearest;
}

/** @param {Box} box @param {Point} point @param {Rect} seen @returns {Hit} */
function partOfBox(box, { x, y }, seen) {
  const key = box.key ?? "";
  if (box.toggle && x <= captionLeft(box, seen) + TOGGLE_WIDTH + 2 && y <= box.y + HEADER_HEIGHT)
    return { part: "toggle", key, box };
  const rowKey = box.rows?.[Math.floor((y - rowTop(box, 0)) / ROW_HEIGHT)]?.[2];
  return rowKey ? { part: "row", key: rowKey, box } : wholeBox(box);
}

/** @param {Box} box @returns {Hit} */
function wholeBox(box) {
  const isValues = box.kind === "input" || box.kind === "output" || box.kind === "stub";
  return { part: "box", key: box.key ?? "", box, values: isValues ? box.members : undefined };
}

/** @param {Edge} edge @returns {Hit} */
const wholeEdge = ({ key, members }) => ({ part: "edge", key, values: members });

/**
 * @param {number[]} points @param {Point} point
 * @param {number} reach Stretches farther off are skipped. @param {boolean} [horizontal]
 */
function distanceToCurve(points, point, reach, horizontal) {
  let least = Infinity;
  for (let at = 0; at + 3 < points.length; at += 2) {
    const [top, bottom] = [points[at + 1], points[at + 3]];
    if (point.y < Math.min(top, bottom) - reach || point.y > Math.max(top, bottom) + reach) continue;
    let from = curvePoint(points, at, 0);
    for (let step = 1; step <= CURVE_STEPS; step++) {
      const to = curvePoint(points, at, step / CURVE_STEPS, horizontal);
      least = Math.min(least, distanceToLine(from, to, point));
      from = to;
    }
  }
  return least;
}

/** @param {Point} from @param {Point} to @param {Point} point */
function distanceToLine(from, to, { x, y }) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const along = ((x - from.x) * dx + (y - from.y) * dy) / (dx * dx + dy * dy || 1);
  const t = Math.min(Math.max(along, 0), 1);
  return Math.hypot(from.x + t * dx - x, from.y + t * dy - y);
}
