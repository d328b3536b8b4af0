/** The layer that marks search hits: a ring, and on a closed box how many it holds. */

import { headHeight, isContainer, textWidth } from "viewer/canvas/scene";

/** @import { Frame } from "viewer/canvas/paint" */

const BADGE_SIZE = 10;
const BADGE_HEIGHT = 15;
const BADGE_ZOOM = 0.2;
/** At any zoom, a hit is at least this many pixels wide. */
const SMALLEST_PX = 5;

/** @param {Frame} frame */
export function paintHits(frame) {
  const { context, scene, palette, marked, zoom } = frame;
  if (!marked?.hits.size) return;
  const ring = Math.max(2.5, 2 / zoom);
  const smallest = SMALLEST_PX / zoom;
  const hit = frame.boxes.filter((index) => marked.hits.has(index) && scene.boxes[index].kind !== "port");
  context.strokeStyle = context.fillStyle = palette.hit;
  context.lineWidth = ring;
  let lastDot = -1;
  for (const index of hit) {
    const box = scene.boxes[index];
    const h = isContainer(box) ? headHeight(box) : box.h;
    if (h < smallest) {
      // Thousands of hits may fall on the same few pixels.
      const dot = Math.round((box.y * zoom) / 2) * 65536 + Math.round((box.x * zoom) / 2);
      if (dot !== lastDot)
        context.fillRect(box.x - ring, box.y - ring, Math.max(box.w + 2 * ring, smallest), smallest);
      lastDot = dot;
      continue;
    }
    context.beginPath();
    context.roundRect(box.x - ring / 2, box.y - ring / 2, box.w + ring, h + ring, 6);
    context.stroke();
  }
  for (const index of hit) {
    const box = scene.boxes[index];
    if (box.kind === "group" || box.stacked || box.toggle === "open")
      paintCount(frame, box.x + box.w, box.y, String(marked.hits.get(index)), palette.onHit);
  }
}

/** @param {Frame} frame @param {number} x @param {number} y @param {string} text @param {string} colour */
export function paintCount({ context, font, zoom }, x, y, text, colour) {
  if (zoom < BADGE_ZOOM) return;
  const width = Math.max(textWidth(text, BADGE_SIZE) + 8, BADGE_HEIGHT);
  const scale = Math.max(1, 0.9 / zoom);
  context.save();
  context.transform(scale, 0, 0, scale, x, y);
  context.beginPath();
  context.roundRect(6 - width, -BADGE_HEIGHT + 5, width, BADGE_HEIGHT, BADGE_HEIGHT / 2);
  context.fill();
  context.fillStyle = colour;
  context.font = `600 ${BADGE_SIZE}px ${font}`;
  context.textAlign = "center";
  context.fillText(text, 6 - width / 2, 1);
  context.restore();
}
