/** The far view of thousands of boxes. It sets pixels itself, at a small part of the cost of canvas calls. */

import { coloursOf } from "viewer/canvas/palette";
import { HEADER_HEIGHT } from "viewer/canvas/scene";

/** @import { Frame } from "viewer/canvas/paint" */

/** @type {ArrayBuffer} Kept from frame to frame. */
let memory = new ArrayBuffer(0);
/** @type {Map<string, number>} */
const packedColours = new Map();

/** "#rrggbb" as one pixel of an ImageData. @param {string} colour */
function packed(colour) {
  let pixel = packedColours.get(colour);
  if (pixel === undefined) {
    const channels = [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16));
    pixel = new Int32Array(Uint8Array.of(...channels, 255).buffer)[0];
    packedColours.set(colour, pixel);
  }
  return pixel;
}

/** @param {Frame} frame */
export function paintCrowd({ context, scene, palette, boxes, edges }) {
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
  const shiftX = originX - left;
  const shiftY = originY - top;

  /** @param {number} x @param {number} y @param {number} w @param {number} h @param {number} colour */
  function block(x, y, w, h, colour) {
    const column = Math.floor(x * scale + shiftX);
    const row = Math.floor(y * scale + shiftY);
    const right = Math.min(column + Math.max(Math.round(w * scale), 1), width);
    const bottom = Math.min(row + Math.max(Math.round(h * scale), 1), height);
    for (let line = Math.max(row, 0); line < bottom; line++) {
      for (let at = Math.max(column, 0); at < right; at++) pixels[line * width + at] = colour;
    }
  }

  const faint = packed(palette.outline);
  for (const index of edges) {
    const { points } = scene.edges[index];
    for (let at = 0; at + 3 < points.length; at += 2) {
      const x = points[at] * scale + shiftX;
      const y = points[at + 1] * scale + shiftY;
      const dx = (points[at + 2] - points[at]) * scale;
      const dy = (points[at + 3] - points[at + 1]) * scale;
      const steps = Math.ceil(Math.max(Math.abs(dx), Math.abs(dy)));
      for (let step = 0; step < steps; step++) {
        const column = Math.floor(x + (dx * step) / steps);
        const row = Math.floor(y + (dy * step) / steps);
        if (column >= 0 && column < width && row >= 0 && row < height) pixels[row * width + column] = faint;
      }
    }
  }

  for (const index of boxes) {
    const box = scene.boxes[index];
    const { kind, x, y, w, h } = box;
    if (kind === "port" || kind === "graph") continue;
    const colour = kind === "stub" ? faint : packed(coloursOf(palette, box).line);
    block(x, y, w, kind === "frame" ? HEADER_HEIGHT : h, colour);
    if (kind === "frame") {
      block(x, y, 0, h, colour);
      block(x + w, y, 0, h, colour);
      block(x, y + h, w, 0, colour);
    }
  }
  context.putImageData(new ImageData(new Uint8ClampedArray(memory, 0, width * height * 4), width), left, top);
}
