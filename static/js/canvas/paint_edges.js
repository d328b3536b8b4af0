/** The layers that paint edges, and the ports that they pass through. */

import { SHAPE_ZOOM } from "viewer/canvas/paint_boxes";

/** @import { Frame } from "viewer/canvas/paint" */
/** @import { Edge } from "viewer/canvas/scene" */

const ARROW_LENGTH = 6;
const ARROW_HALF_WIDTH = 3;
const DASHES = [4, 3];

/** @param {Frame} frame */
export function paintEdges(frame) {
  const { context, scene, palette, zoom } = frame;
  context.strokeStyle = context.fillStyle = palette.edge;
  // A line of one device pixel or less takes the rasteriser's fast way.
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
function paintEdge({ context, scene, area, zoom }, { points, dashed, target }, arrowScale) {
  const detailed = zoom >= SHAPE_ZOOM;
  const last = points.length - 2;
  const direction = Math.sign(points[last + 1] - points[last - 1]) || 1;
  const arrow = detailed && scene.boxes[target].kind !== "port" ? ARROW_LENGTH * arrowScale * direction : 0;
  if (dashed && detailed) context.setLineDash(DASHES);
  context.beginPath();
  let joined = false;
  for (let at = 0; at < last; at += 2) {
    // Half a pixel puts an upright line on one column of pixels.
    const x0 = points[at] + 0.5;
    const x1 = points[at + 2] + 0.5;
    const y0 = points[at + 1];
    // The line stops at the arrowhead's base, so that it enters it upright.
    const y1 = points[at + 3] - (at + 2 === last ? arrow * 0.9 : 0);
    if (Math.max(y0, y1) < area.y || Math.min(y0, y1) > area.y + area.h) {
      joined = false;
      continue;
    }
    if (!joined) context.moveTo(x0, y0);
    joined = true;
    if (Math.abs(x1 - x0) * zoom < 0.9) context.lineTo(x1, y1);
    else context.bezierCurveTo(x0, (y0 + y1) / 2, x1, (y0 + y1) / 2, x1, y1);
  }
  context.stroke();
  if (dashed && detailed) context.setLineDash([]);
  if (!arrow) return;
  const [x, y] = [points[last] + 0.5, points[last + 1]];
  context.beginPath();
  context.moveTo(x, y);
  context.lineTo(x - ARROW_HALF_WIDTH * arrowScale, y - arrow);
  context.lineTo(x + ARROW_HALF_WIDTH * arrowScale, y - arrow);
  context.fill();
}

/** @param {Frame} frame @param {number} index */
function paintPort({ context, scene }, index) {
  const { x, y, w, h } = scene.boxes[index];
  context.beginPath();
  context.moveTo(x + 0.5, y);
  context.lineTo(x + w + 0.5, y + h);
  context.stroke();
}
