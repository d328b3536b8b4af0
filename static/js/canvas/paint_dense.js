/**
 * Paints thousands of boxes at a low zoom. It writes pixels directly, which is much faster than canvas calls.
 */

import { coloursOf } from "viewer/canvas/palette";
import { isContainer } from "viewer/canvas/scene";

/** @import { Marked } from "viewer/canvas/marks" */
/** @import { Frame } from "viewer/canvas/paint" */
/** @import { Palette } from "viewer/canvas/palette" */
/** @import { Picture } from "viewer/canvas/picture" */

/**
 * Pixels to paint on. The point (x, y) of the Scene falls on (x * scaleX + shiftX, y * scaleY + shiftY).
 * @typedef {{pixels: Int32Array, width: number, height: number, scaleX: number, scaleY: number, shiftX: number, shiftY: number}} Raster
 */

/** @type {WeakMap<Picture, {palette: Palette, marked?: Marked, colours: Int32Array, hollow: Uint8Array}>} */
const inks = new WeakMap();
/** @type {ArrayBuffer} This buffer is reused for every frame. */
let memory = new ArrayBuffer(0);
/** @type {Map<string, number>} */
const packedColours = new Map();

/** Converts "#rrggbb" to one pixel of an ImageData. @param {string} colour */
export function packed(colour) {
  let pixel = packedColours.get(colour);
  if (pixel === undefined) {
    const channels = [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16));
    pixel = new Int32Array(Uint8Array.of(...channels, 255).buffer)[0];
    packedColours.set(colour, pixel);
  }
  return pixel;
}

/** @param {Frame} frame */
export function paintDense(frame) {
  const { context, scene, palette } = frame;
  // Only the part of the canvas that the Scene covers is touched.
  const { a: scale, e: originX, f: originY } = context.getTransform();
  const left = Math.max(originX, 0);
  const top = Math.max(originY, 0);
  const width = Math.min(Math.ceil(originX + scene.width * scale) + 1, context.canvas.width) - left;
  const height = Math.min(Math.ceil(originY + scene.height * scale) + 1, context.canvas.height) - top;
  if (width <= 0 || height <= 0) return;
  if (memory.byteLength < width * height * 4)
    memory = new ArrayBuffer(context.canvas.width * context.canvas.height * 4);
  const pixels = new Int32Array(memory, 0, width * height).fill(packed(palette.background));
  const raster = {
    pixels,
    width,
    height,
    scaleX: scale,
    scaleY: scale,
    shiftX: originX - left,
    shiftY: originY - top,
  };
  plotEdges(raster, frame);
  plotBoxes(raster, frame);
  context.putImageData(new ImageData(new Uint8ClampedArray(memory, 0, width * height * 4), width), left, top);
}

/**
 * Paints the edges as straight lines.
 * @param {Raster} raster @param {Pick<Frame, "picture" | "palette" | "marked" | "edges">} parts
 */
export function plotEdges(
  { pixels, width, height, scaleX, scaleY, shiftX, shiftY },
  { picture, palette, marked, edges },
) {
  const { bounds } = picture.edgeIndex;
  const plain = packed(palette[marked?.lit ?? "outline"]);
  const faint = packed(palette.stub);
  for (const index of edges) {
    const across = (bounds[index * 4 + 2] - bounds[index * 4]) * scaleX;
    if (across < 1 && (bounds[index * 4 + 3] - bounds[index * 4 + 1]) * scaleY < 1) continue;
    const { points } = picture.scene.edges[index];
    const colour = marked?.dim?.edges[index] ? faint : plain;
    for (let at = 0; at + 3 < points.length; at += 2) {
      const x = points[at] * scaleX + shiftX;
      const y = points[at + 1] * scaleY + shiftY;
      const dx = (points[at + 2] - points[at]) * scaleX;
      const dy = (points[at + 3] - points[at + 1]) * scaleY;
      const steps = Math.ceil(Math.max(Math.abs(dx), Math.abs(dy)));
      for (let step = 0; step < steps; step++) {
        const column = Math.floor(x + (dx * step) / steps);
        const row = Math.floor(y + (dy * step) / steps);
        if (column >= 0 && column < width && row >= 0 && row < height) pixels[row * width + column] = colour;
      }
    }
  }
}

/**
 * Paints the boxes as blocks, and the containers as outlines.
 * @param {Raster} raster @param {Pick<Frame, "picture" | "palette" | "marked" | "boxes">} parts
 */
export function plotBoxes(
  { pixels, width, height, scaleX, scaleY, shiftX, shiftY },
  { picture, palette, marked, boxes },
) {
  /** @param {number} column @param {number} row @param {number} w @param {number} h @param {number} colour */
  function block(column, row, w, h, colour) {
    const right = Math.min(column + w, width);
    const bottom = Math.min(row + h, height);
    for (let line = Math.max(row, 0); line < bottom; line++) {
      for (let at = Math.max(column, 0); at < right; at++) pixels[line * width + at] = colour;
    }
  }
  const { bounds } = picture.boxIndex;
  const { colours, hollow } = inksOf(picture, palette, marked);
  for (const index of boxes) {
    const colour = colours[index];
    if (!colour) continue;
    const column = Math.floor(bounds[index * 4] * scaleX + shiftX);
    const row = Math.floor(bounds[index * 4 + 1] * scaleY + shiftY);
    const w = Math.max(Math.round((bounds[index * 4 + 2] - bounds[index * 4]) * scaleX), 1);
    const h = Math.max(Math.round((bounds[index * 4 + 3] - bounds[index * 4 + 1]) * scaleY), 1);
    if (hollow[index]) {
      block(column, row, w, 1, colour);
      block(column, row + h - 1, w, 1, colour);
      block(column, row, 1, h, colour);
      block(column + w - 1, row, 1, h, colour);
    } else {
      block(column, row, w, h, colour);
    }
  }
}

/**
 * Returns each box's colour, or 0 for none, so that painting a frame need not read the boxes.
 * @param {Picture} picture @param {Palette} palette @param {Marked} [marked]
 */
function inksOf(picture, palette, marked) {
  const kept = inks.get(picture);
  if (kept?.palette === palette && kept.marked === marked) return kept;
  const { boxes } = picture.scene;
  const made = {
    palette,
    marked,
    colours: new Int32Array(boxes.length),
    hollow: new Uint8Array(boxes.length),
  };
  for (const [index, box] of boxes.entries()) {
    if (box.kind === "port") continue;
    const colour = box.kind === "stub" || isContainer(box) ? palette.outline : coloursOf(palette, box).line;
    made.colours[index] = packed(marked?.dim?.boxes[index] ? palette.stub : colour);
    made.hollow[index] = Number(isContainer(box));
  }
  inks.set(picture, made);
  return made;
}
