/** Finds the boxes and edges of a picture that show the search hits and the trace. */

import { isConnector, isContainer, valuesOn } from "viewer/canvas/scene";
import { isGraph, isGroup, isNode, isValue } from "viewer/find/model_index";

/** @import { Picture } from "viewer/canvas/picture" */
/** @import { Box } from "viewer/canvas/scene" */
/** @import { ModelIndex } from "viewer/find/model_index" */

/** @type {WeakMap<ModelIndex, {picture: Picture, boxes: Int32Array}>} */
const latest = new WeakMap();

/** @param {ModelIndex} index @param {Box} box */
function entriesOf(index, box) {
  const keys = box.members?.length ? box.members : [box.key];
  return keys.map((key) => index.find(key)).filter((entry) => entry >= 0);
}

/**
 * Returns for each entry its own box, or the collapsed stack that contains it, or -1.
 * @param {ModelIndex} index @param {Picture} picture
 */
function boxesOf(index, picture) {
  const known = latest.get(index);
  if (known?.picture === picture) return known.boxes;
  const boxes = new Int32Array(index.size).fill(-1);
  for (const [at, box] of picture.scene.boxes.entries()) {
    if (!isConnector(box)) for (const entry of entriesOf(index, box)) if (boxes[entry] < 0) boxes[entry] = at;
  }
  for (const [at, { picker }] of picture.scene.boxes.entries()) {
    const picked = index.find(picker?.keys[picker.current]);
    if (picked >= 0 && boxes[picked] < 0) boxes[picked] = at;
  }
  latest.set(index, { picture, boxes });
  return boxes;
}

/**
 * Finds the box that shows an entry, lists it as a row or contains it. Gives -1 if the picture lacks the
 * entry.
 * @param {ModelIndex} index @param {Picture} picture @param {number} entry
 */
export function boxShowing(index, picture, entry) {
  const boxes = boxesOf(index, picture);
  let shown = entry;
  while (shown >= 0 && boxes[shown] < 0) shown = index.standIns[shown];
  // An entry inside an open box is not drawn if it has no box of its own.
  const isLeftOut =
    shown < 0 ||
    (shown !== entry && isContainer(picture.scene.boxes[boxes[shown]]) && !isNode(index.kinds[shown]));
  if (!isLeftOut) return boxes[shown];
  // A module with one node is drawn as that node. In a flat picture, a module's first node represents it.
  const inner = isGroup(index.kinds[entry]) ? boxes.subarray(entry, index.ends[entry]) : [];
  return inner.find((box) => box >= 0) ?? -1;
}

/**
 * Counts the hits that each box shows or contains.
 * @param {ModelIndex} index @param {Picture} picture @param {number[]} hits
 */
export function hitCounts(index, picture, hits) {
  const counts = new Int32Array(picture.scene.boxes.length);
  for (const hit of hits) {
    const box = boxShowing(index, picture, hit);
    if (box >= 0) counts[box]++;
  }
  return counts;
}

/** 1 for each box and edge on a trace. @param {ModelIndex} index @param {Picture} picture @param {Uint8Array} passed */
export function litBy(index, picture, passed) {
  const { boxes, edges } = picture.scene;
  const { edgesInto, edgesFrom, connectorsOfValue } = picture.links;
  const holding = holdersOf(index, passed);
  const isTraced = (/** @type {string} */ key) => passed[index.find(key)];
  const lit = {
    boxes: Uint8Array.from(boxes, (box) =>
      Number(!isConnector(box) && entriesOf(index, box).some((e) => holding[e])),
    ),
    edges: new Uint8Array(edges.length),
  };
  // A frame that has no key, or whose node is folded into it, is marked according to its contents.
  for (let at = boxes.length - 1; at >= 0; at--) if (lit.boxes[at]) lit.boxes[boxes[at].parent ?? at] = 1;

  // An edge is highlighted if it carries a traced value to a highlighted box, so edges are followed back from
  // those boxes.
  const waiting = [...boxes.keys()].filter((at) => {
    const { kind, parent = -1 } = boxes[at];
    if (kind === "port" && !edgesFrom.has(at) && valuesOn(boxes[at]).some(isTraced))
      lit.boxes[at] = lit.boxes[parent] ?? 1;
    return lit.boxes[at];
  });
  /** @param {number} at */
  const reach = (at) => {
    if (lit.boxes[at] || !isConnector(boxes[at])) return;
    lit.boxes[at] = 1;
    waiting.push(at);
  };
  const joined = new Set();
  for (const at of waiting) {
    const isArrivingStub = boxes[at].kind === "stub" && !edgesInto.has(at);
    for (const key of isArrivingStub ? valuesOn(boxes[at]) : []) {
      if (joined.has(key)) continue;
      joined.add(key);
      for (const peer of connectorsOfValue.get(key) ?? [])
        if (boxes[peer].kind === "stub" && !edgesFrom.has(peer)) reach(peer);
    }
    for (const edge of edgesInto.get(at) ?? []) {
      const { source } = edges[edge];
      const isFromInput = boxes[source].kind === "input" && !boxes[source].members && lit.boxes[source];
      if (!valuesOn(edges[edge]).some(isTraced) && !isFromInput) continue;
      lit.edges[edge] = 1;
      reach(source);
    }
  }
  return lit;
}

/**
 * Returns the traced entries and all the groups that contain them.
 * @param {ModelIndex} index @param {Uint8Array} passed
 */
function holdersOf({ kinds, parents, size }, passed) {
  const holding = passed.slice();
  for (let entry = size - 1; entry > 0; entry--) {
    if (!holding[entry]) continue;
    let outer = parents[entry];
    // A value is listed under a node that need not be on the trace.
    if (isValue(kinds[entry])) while (outer > 0 && !isGraph(kinds[outer])) outer = parents[outer];
    if (outer >= 0) holding[outer] = 1;
  }
  return holding;
}
