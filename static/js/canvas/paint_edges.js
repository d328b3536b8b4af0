/** The layers that paint edges, and the ports that they pass through. */

import { SHAPE_ZOOM } from "viewer/canvas/paint_far_titles";
import { BUNDLE_WIDTH } from "viewer/canvas/scene";

/** @import { Frame } from "viewer/canvas/paint" */
/** @import { Edge } from "viewer/canvas/scene" */

const ARROW_LENGTH = 6;
const ARROW_HALF_WIDTH = 3;
const DASHES = [4, 3];

/** @param {Frame} frame */
export function paintEdges(frame) {
  const { context, scene, palette, zoom } = frame;
  const tone = frame.faint ? undefined : frame.marked?.lit;
  context.strokeStyle = context.fillStyle = palette[tone ?? "edge"];
  // The rasteriser has a fast path for lines of one device pixel or less.
  context.lineWidth = zoom < SHAPE_ZOOM ? 0.8 * frame.pixel : Math.max(1, 0.999 * frame.pixel);
  for (const index of frame.edges) paintEdge(frame, scene.edges[index], 1);
  for (const index of frame.boxes) {
    if (scene.boxes[index].kind === "port") paintPort(frame, index);
  }
}

/** @param {Frame} frame */
export function paintLitEdges(frame) {
  const { context, scene, palette, zoom } = frame;
  for (const { edges, connectors } of frame.highlights) {
    if (edges.size === 0) continue;
    context.lineWidth = zoom < SHAPE_ZOOM && edges.size > 100 ? frame.pixel : Math.max(2, 1.5 / zoom);
    for (const index of frame.edges) {
      const tone = edges.get(index);
      if (!tone) continue;
      context.strokeStyle = context.fillStyle = palette[tone];
      paintEdge(frame, scene.edges[index], 1.3);
    }
    for (const [index, tone] of connectors) {
      if (scene.boxes[index].kind !== "port") continue;
      context.strokeStyle = palette[tone];
      paintPort(frame, index);
    }
  }
}

/** @param {Frame} frame @param {Edge} edge @param {number} arrowScale */
function paintEdge({ context, scene, picture, area, zoom }, { points, dashed, target, members }, arrowScale) {
  const { horizontal } = scene;
  const detailed = zoom >= SHAPE_ZOOM;
  const last = points.length - 2;
  // A shift of half a pixel keeps a straight line on a single row or column of pixels.
  const [right, down] = horizontal ? [0, 0.5] : [0.5, 0];
  const goesOn = scene.boxes[target].kind === "port" && picture.isSource[target];
  const arrow = detailed && !goesOn ? ARROW_LENGTH * arrowScale : 0;
  const [headX, headY] = heading(points, horizontal);
  if (dashed && detailed) context.setLineDash(DASHES);
  context.beginPath();
  let joined = false;
  for (let at = 0; at < last; at += 2) {
    // The line stops at the arrowhead's base, so that it enters it straight.
    const short = at + 2 === last ? arrow * 0.9 : 0;
    const x0 = points[at] + right;
    const y0 = points[at + 1] + down;
    const x1 = points[at + 2] + right - short * headX;
    const y1 = points[at + 3] + down - short * headY;
    const aboveOrBelow = Math.max(y0, y1) < area.y || Math.min(y0, y1) > area.y + area.h;
    if (aboveOrBelow || Math.max(x0, x1) < area.x || Math.min(x0, x1) > area.x + area.w) {
      joined = false;
      continue;
    }
    if (!joined) context.moveTo(x0, y0);
    joined = true;
    if (Math.min(Math.abs(x1 - x0), Math.abs(y1 - y0)) * zoom < 0.9) context.lineTo(x1, y1);
    else if (horizontal) context.bezierCurveTo((x0 + x1) / 2, y0, (x0 + x1) / 2, y1, x1, y1);
    else context.bezierCurveTo(x0, (y0 + y1) / 2, x1, (y0 + y1) / 2, x1, y1);
  }
  stroke(context, members);
  if (dashed && detailed) context.setLineDash([]);
  if (!arrow) return;
  const [x, y] = [points[last] + right, points[last + 1] + down];
  const half = ARROW_HALF_WIDTH * arrowScale + (members ? 1 : 0);
  context.beginPath();
  context.moveTo(x, y);
  context.lineTo(x - arrow * headX - half * headY, y - arrow * headY - half * headX);
  context.lineTo(x - arrow * headX + half * headY, y - arrow * headY + half * headX);
  context.fill();
}

/**
 * Returns the direction of an edge at its end: along the flow, unless the edge runs straight across the flow.
 * @param {number[]} points @param {boolean} [horizontal]
 */
function heading(points, horizontal) {
  const last = points.length - 2;
  const x = Math.sign(points[last] - points[last - 2]);
  const y = Math.sign(points[last + 1] - points[last - 1]);
  if (horizontal) return x || !y ? [x || 1, 0] : [0, y];
  return y || !x ? [0, y || 1] : [x, 0];
}

/** @param {Frame} frame @param {number} index */
function paintPort({ context, scene, picture }, index) {
  const { x, y, w, h, members } = scene.boxes[index];
  if (!picture.isSource[index] || !(w || h)) return;
  const [right, down] = scene.horizontal ? [0, 0.5] : [0.5, 0];
  context.beginPath();
  context.moveTo(x + right, y + down);
  context.lineTo(x + w + right, y + h + down);
  stroke(context, members);
}

/** Strokes the path, thicker for a bundle. @param {Frame["context"]} context @param {string[]} [members] */
function stroke(context, members) {
  const usual = context.lineWidth;
  if (members) context.lineWidth = usual + BUNDLE_WIDTH - 1;
  context.stroke();
  if (members) context.lineWidth = usual;
}
