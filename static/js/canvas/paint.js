/** Paints one frame, layer by layer. It decides nothing but how much detail the zoom can show. */

import { visibleArea } from "viewer/canvas/camera";
import { paintBoxes, paintContainers, paintMarks } from "viewer/canvas/paint_boxes";
import { paintDense } from "viewer/canvas/paint_dense";
import { paintEdges, paintLitEdges } from "viewer/canvas/paint_edges";
import { paintFarTitles } from "viewer/canvas/paint_far_titles";
import { paintHits } from "viewer/canvas/paint_hits";
import { paintBoxText, paintLabels } from "viewer/canvas/paint_text";

/**
 * The argument of every layer. The context uses the Scene's coordinates.
 * @typedef {object} Frame
 * @property {CanvasRenderingContext2D} context
 * @property {import("viewer/canvas/scene").Scene} scene
 * @property {import("viewer/canvas/picture").Picture} picture
 * @property {import("viewer/canvas/palette").Palette} palette
 * @property {import("viewer/canvas/scene").Rect} area The visible part of the Scene, plus a margin.
 * @property {import("viewer/canvas/scene").Rect} seen The visible part of the Scene, without the margin.
 * @property {number[]} boxes The indexes of the visible boxes.
 * @property {number[]} edges
 * @property {((frame: Frame) => void)[]} [adornments] Layers of figures and badges.
 * @property {boolean} faint Whether this pass paints what lies outside a trace.
 * @property {import("viewer/canvas/marks").Marked} [marked]
 * @property {number} zoom
 * @property {number} pixel The size of one device pixel.
 * @property {string} font
 * @property {import("viewer/canvas/highlight").Highlight[]} highlights
 *   A later highlight paints over an earlier one.
 */

/** With more visible boxes and edges than this, one canvas call for each is too slow for a frame. */
const DENSE_ITEMS = 2500;
const DENSE_ZOOM = 0.3;
/** Arrowheads and rings reach a little beyond what they belong to. */
const OVERHANG = 8;

const FAINT_ALPHA = 0.22;

/** These are painted once for what lies outside a trace, and once for the rest. @type {((frame: Frame) => void)[]} */
const LAYERS = [paintEdges, paintLitEdges, paintBoxes, paintBoxText, paintLabels];
const CROWD_LAYERS = [paintDense, paintLitEdges];

/**
 * @param {Pick<Frame, "context" | "picture" | "palette" | "font" | "highlights" | "marked" | "adornments">} parts
 * @param {import("viewer/canvas/camera").Camera} camera
 * @param {import("viewer/canvas/camera").Size} size
 */
export function paint(parts, camera, size) {
  const { context, picture, palette } = parts;
  const { zoom } = camera;
  const scale = zoom * devicePixelRatio;
  const seen = visibleArea(camera, size);
  const area = {
    x: seen.x - OVERHANG,
    y: seen.y - OVERHANG,
    w: seen.w + 2 * OVERHANG,
    h: seen.h + 2 * OVERHANG,
  };

  context.resetTransform();
  context.fillStyle = palette.background;
  context.fillRect(0, 0, context.canvas.width, context.canvas.height);
  // Whole device pixels keep borders and text sharp.
  context.setTransform(scale, 0, 0, scale, Math.round(-seen.x * scale), Math.round(-seen.y * scale));

  const boxes = picture.boxIndex.within(area);
  const edges = picture.edgeIndex.within(area);
  const frame = {
    ...parts,
    scene: picture.scene,
    area,
    seen,
    boxes,
    edges,
    zoom,
    pixel: 1 / scale,
    faint: false,
  };
  if (zoom < DENSE_ZOOM && boxes.length + edges.length > DENSE_ITEMS) {
    for (const layer of CROWD_LAYERS) layer(frame);
  } else {
    paintContainers(frame);
    for (const pass of passesOf(frame)) {
      context.globalAlpha = pass.faint ? FAINT_ALPHA : 1;
      for (const layer of LAYERS) layer(pass);
    }
  }
  for (const layer of [paintFarTitles, paintHits, paintMarks, ...(parts.adornments ?? [])]) layer(frame);
}

/** @param {Frame} frame @returns {Frame[]} */
function passesOf(frame) {
  const dim = frame.marked?.dim;
  if (!dim) return [frame];
  return [true, false].map((faint) => ({
    ...frame,
    faint,
    boxes: frame.boxes.filter((index) => Boolean(dim.boxes[index]) === faint),
    edges: frame.edges.filter((index) => Boolean(dim.edges[index]) === faint),
  }));
}
