/** Which boxes and edges of a picture show the hits and the trace. */

import { isConnector, isContainer } from "viewer/canvas/scene";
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

/** For each entry, the box that is it or the pile that holds it, or -1. @param {ModelIndex} index @param {Picture} picture */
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
 * The box that shows an entry, has it as a row or hides it; -1 when it is not in the picture.
 * @param {ModelIndex} index @param {Picture} picture @param {number} entry
 */
export function boxShowing(index, picture, entry) {
  const boxes = boxesOf(index, picture);
  let shown = entry;
  while (shown >= 0 && boxes[shown] < 0) shown = index.standIns[shown];
  // What is inside an open box and yet has none of its own is not drawn.
  const isLeftOut =
    shown < 0 ||
    (shown !== entry && isContainer(picture.scene.boxes[boxes[shown]]) && !isNode(index.kinds[shown]));
  if (!isLeftOut) return boxes[shown];
  // A module of one node is drawn as that node, and in a flat picture its first stands for it.
  const inner = isGroup(index.kinds[entry]) ? boxes.subarray(entry, index.ends[entry]) : [];
  return inner.find((box) => box >= 0) ?? -1;
}

/** How many hits each box shows or hides. @param {ModelIndex} index @param {Picture} picture @param {number[]} hits */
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
  const lit = {
    boxes: Uint8Array.from(boxes, (box) =>
      Number(!isConnector(box) && entriesOf(index, box).some((e) => holding[e])),
    ),
    edges: new Uint8Array(edges.length),
  };
  // A frame without a key of its own, or one whose node is folded into it, goes by what it holds.
  for (let at = boxes.length - 1; at >= 0; at--) if (lit.boxes[at]) lit.boxes[boxes[at].parent ?? at] = 1;

  // An edge is lit when it carries a traced value to a lit box, so the way is followed back from those.
  const waiting = [...boxes.keys()].filter((at) => {
    const { kind, key, parent = -1 } = boxes[at];
    if (kind === "port" && !edgesFrom.has(at) && passed[index.find(key)])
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
    const { kind, key = "" } = boxes[at];
    if (kind === "stub" && !edgesInto.has(at) && !joined.has(key)) {
      joined.add(key);
      for (const twin of connectorsOfValue.get(key) ?? [])
        if (boxes[twin].kind === "stub" && !edgesFrom.has(twin)) reach(twin);
    }
    for (const edge of edgesInto.get(at) ?? []) {
      const { key: value, source } = edges[edge];
      const isFromPile = boxes[source].kind === "input" && lit.boxes[source];
      const isIntoPile = kind === "output" && boxes[at].members?.length && lit.boxes[source];
      if (!passed[index.find(value)] && !isFromPile && !isIntoPile) continue;
      lit.edges[edge] = 1;
      reach(source);
    }
  }
  return lit;
}

/** The traced entries with all that lies around them. @param {ModelIndex} index @param {Uint8Array} passed */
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
