/** Marks the boxes that hide selected parts, such as closed groups. */

import { paintCount } from "viewer/canvas/paint_hits";
import { headHeight, isContainer } from "viewer/canvas/scene";
import { boxShowing } from "viewer/find/marking";

/** @import { Frame } from "viewer/canvas/paint" */
/** @import { Picture } from "viewer/canvas/picture" */
/** @import { ModelIndex } from "viewer/find/model_index" */

/**
 * Counts the selected parts that are not drawn themselves, by the box that holds them.
 * @param {ModelIndex} index @param {Picture} picture @param {readonly string[]} keys
 */
export function hiddenCounts(index, picture, keys) {
  const { boxes, folded, view } = picture.scene;
  /** @type {Map<number, number>} */
  const counts = new Map();
  /** @type {Set<string | undefined> | undefined} */
  let rows;
  for (const key of keys) {
    if (key === view.root || picture.boxOf(key) || picture.links.edgesOfValue.has(folded?.[key] ?? key))
      continue;
    rows ??= new Set(boxes.flatMap((box) => box.rows?.map((row) => row[2]) ?? []));
    const entry = rows.has(key) ? -1 : index.find(key);
    const box = entry < 0 ? -1 : boxShowing(index, picture, entry);
    if (box >= 0) counts.set(box, (counts.get(box) ?? 0) + 1);
  }
  return counts;
}

/** Paints a dashed ring around each such box, and a count at its lower corner. @param {Frame} frame @param {Map<number, number>} counts */
export function paintHidden(frame, counts) {
  const { context, scene, palette, zoom } = frame;
  const width = Math.max(2, 1.5 / zoom);
  context.save();
  context.strokeStyle = context.fillStyle = palette.selected;
  context.lineWidth = width;
  context.setLineDash([3 * width, 2 * width]);
  for (const index of frame.boxes) {
    if (!counts.has(index)) continue;
    const box = scene.boxes[index];
    const h = isContainer(box) ? headHeight(box) : box.h;
    context.beginPath();
    context.roundRect(box.x - 2 * width, box.y - 2 * width, box.w + 4 * width, h + 4 * width, 8);
    context.stroke();
    paintCount(frame, box.x + box.w, box.y + h + 2 * width, String(counts.get(index)), palette.background);
  }
  context.restore();
}
