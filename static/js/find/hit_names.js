/** Chooses the name that the list shows for a hit, so that hits under one heading can be told apart. */

import { homeOf } from "viewer/find/headings";
import { isGroup, isNode } from "viewer/find/model_index";
import { Siblings } from "viewer/text/siblings";

/** @import { ModelIndex } from "viewer/find/model_index" */

/** A hit is compared with this many hits on each side, so that a long list costs no more than a short one. */
const NEIGHBOURS = 40;

/** @param {ModelIndex} index @param {number[]} hits @param {number} at @param {number} room In characters. */
export function hitName(index, hits, at, room) {
  const entry = hits[at];
  const [kind, label, home] = [index.kinds[entry], index.labelOf(entry), homeOf(index, entry)];
  if (isGroup(kind)) return label;
  const near = hits.slice(Math.max(at - NEIGHBOURS, 0), at + NEIGHBOURS + 1);
  /** @param {number} other */
  const looksSame = (other) =>
    other !== entry && index.labelOf(other) === label && homeOf(index, other) === home;
  // The heading has a node's path, unless it is also the heading of another node with that label.
  if (isNode(kind) && near.some(looksSame))
    return new Siblings(() => near.map((other) => index.names[other])).shorten(
      index.names[entry] || label,
      room,
    );
  return new Siblings(() => near.map((other) => index.labelOf(other))).shorten(label, room);
}
