/** Shows a selection that is folded into other boxes: a ring on the box that holds it, and the rows that it feeds. */

import { headHeight, isContainer, ROW_HEIGHT, rowTop } from "viewer/canvas/scene";
import { boxShowing } from "viewer/find/marking";
import { isValue, KIND } from "viewer/find/model_index";

/** @import { Frame } from "viewer/canvas/paint" */
/** @import { Dresser } from "viewer/canvas/stage" */
/** @import { ModelIndex } from "viewer/find/model_index" */

/**
 * Returns the overlay for a folded node or one of its values, and null for any other key.
 * @param {ModelIndex} index @param {string} key @returns {Dresser | null}
 */
export function foldedSelection(index, key) {
  const entry = index.find(key);
  const node = entry >= 0 && isValue(index.kinds[entry]) ? index.parents[entry] : entry;
  if (index.kinds[node] !== KIND.folded) return null;
  return (picture) => {
    // A view option may have given it a box, and a QDQ pair is shown by its edge.
    if (picture.locate(key)) return {};
    const host = boxShowing(index, picture, entry);
    const fed = keysFedBy(index, entry, node);
    return { layer: (frame) => paint(frame, host, fed) };
  };
}

/**
 * Returns the keys of the values that are computed from an entry by folded nodes alone.
 * @param {ModelIndex} index @param {number} entry @param {number} first The first node that can be one of those.
 */
function keysFedBy(index, entry, first) {
  const fed = new Set([entry]);
  for (let node = first; node >= 0; node = index.kinds.indexOf(KIND.folded, node + 1)) {
    if (node !== entry && !index.inputsOf(node).some((input) => fed.has(input))) continue;
    for (let output = index.outputsEnd(node) - 1; output > node; output--) fed.add(output);
  }
  return new Set([...fed].map((each) => index.keys[each]));
}

/** @param {Frame} frame @param {number} host @param {Set<string>} fed */
function paint({ context, scene, palette, zoom, boxes }, host, fed) {
  context.save();
  context.strokeStyle = context.fillStyle = palette.selected;
  const ring = Math.max(2, 1.5 / zoom);
  context.lineWidth = ring;
  for (const at of boxes) {
    const box = scene.boxes[at];
    context.globalAlpha = 0.2;
    for (const [row, [, , key = ""]] of (box.rows ?? []).entries()) {
      if (fed.has(key)) context.fillRect(box.x + 1, rowTop(box, row), box.w - 2, ROW_HEIGHT);
    }
    if (at !== host) continue;
    const height = isContainer(box) ? headHeight(box) : box.h;
    context.globalAlpha = 1;
    context.beginPath();
    context.roundRect(box.x - 2 * ring, box.y - 2 * ring, box.w + 4 * ring, height + 4 * ring, 8);
    context.stroke();
  }
  context.restore();
}
