/** Combines an overlay's values for each box of a picture. */

import { isContainer } from "viewer/canvas/scene";
import { boxShowing } from "viewer/find/marking";
import { isNode } from "viewer/find/model_index";

/** @import { Overlay } from "viewer/overlay/overlay" */
/** @import { Picture } from "viewer/canvas/picture" */
/** @import { ModelIndex } from "viewer/find/model_index" */

/**
 * @typedef {object} Total
 * @property {number | null} amount The total of the known numbers, or null if none is known.
 * @property {Map<string, number>} labels How often each label occurs.
 * @property {number} unknown How many values are unknown.
 * @property {string} [own] The label of the box's own node.
 */

/**
 * Returns the totals by box index. The value of an If or a call already includes everything inside it.
 * @param {Overlay} overlay @param {ModelIndex} index @param {Picture} picture
 */
export function totalsOn({ values, combine }, index, picture) {
  /** @type {Map<number, Total>} */
  const totals = new Map();
  const { boxes } = picture.scene;
  let spokenFor = 0;
  for (let entry = 0; entry < index.size; entry++) {
    const key = index.keys[entry];
    const value = values.get(key);
    if (value === undefined || entry < spokenFor || index.find(key) !== entry) continue;
    const at = boxShowing(index, picture, entry);
    if (at < 0) continue;
    if (isContainer(boxes[at]) && boxes[at].key !== key) continue;
    if (isNode(index.kinds[entry]) && !isContainer(boxes[at])) spokenFor = index.ends[entry];
    /** @type {Total} */
    const total = totals.get(at) ?? { amount: null, labels: new Map(), unknown: 0 };
    totals.set(at, total);
    if (typeof value === "string" && boxes[at].key === key) total.own = value;
    if (value === null) total.unknown++;
    else if (typeof value === "string") total.labels.set(value, (total.labels.get(value) ?? 0) + 1);
    else if (total.amount === null) total.amount = value;
    else total.amount = combine === "max" ? Math.max(total.amount, value) : total.amount + value;
  }
  return totals;
}
