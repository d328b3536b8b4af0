/** Finds what to highlight when a part is hovered or selected. */

import { isConnector, isContainer, valuesOn } from "viewer/canvas/scene";

/** @import { Picture } from "viewer/canvas/picture" */
/** @import { Box } from "viewer/canvas/scene" */

/**
 * @typedef {"selected" | "incoming" | "outgoing"} Tone
 *
 * @typedef {object} Highlight
 * @property {string} key The part whose incoming and outgoing edges are shown.
 * @property {ReadonlySet<string>} keys Boxes and rows with these keys are marked.
 * @property {Map<number, Tone>} edges
 * @property {Map<number, Tone>} connectors The stubs and ports that those edges pass through.
 */

/**
 * @param {Picture} picture @param {string} key @param {Iterable<string>} [others] Parts that are selected with it.
 * @returns {Highlight}
 */
export function highlightOf(picture, key, others = []) {
  /** @type {Highlight} */
  const lit = { key, keys: new Set([key, ...others]), edges: new Map(), connectors: new Map() };
  if (!key) return lit;
  const { boxes, edges } = picture.scene;
  const { edgesInto, edgesFrom, edgesOfValue, connectorsOfValue } = picture.links;
  const index = picture.indexOf(key);

  // A value is highlighted wherever it goes: outgoing from an input's box, and incoming to an output's box.
  const isOne = lit.keys.size === 1;
  const valueTone =
    index < 0 || !isOne ? "selected" : boxes[index].kind === "output" ? "incoming" : "outgoing";
  for (const each of lit.keys) {
    const carried = picture.scene.folded?.[each] ?? each;
    for (const edge of edgesOfValue.get(carried) ?? []) lit.edges.set(edge, valueTone);
    for (const connector of connectorsOfValue.get(carried) ?? []) lit.connectors.set(connector, valueTone);
  }
  // Among several selected parts, only the edges that are themselves selected stand out.
  if (index < 0 || !isOne) return lit;

  const incoming = [...(edgesInto.get(index) ?? [])];
  const outgoing = [...(edgesFrom.get(index) ?? [])];
  if (isContainer(boxes[index])) {
    const inside = membersOf(boxes, index);
    for (const [edge, { source, target }] of edges.entries()) {
      if (inside[source] !== inside[target]) (inside[target] ? incoming : outgoing).push(edge);
    }
  }
  follow(picture, incoming, "incoming", lit);
  follow(picture, outgoing, "outgoing", lit);
  return lit;
}

/** Marks a container and all that lies in it, at any depth. @param {Box[]} boxes @param {number} container */
function membersOf(boxes, container) {
  const inside = new Uint8Array(boxes.length);
  inside[container] = 1;
  for (let index = container + 1; index < boxes.length; index++)
    inside[index] = inside[boxes[index].parent ?? -1] ?? 0;
  return inside;
}

/**
 * Highlights edges and follows them through ports and stubs: upstream if incoming, or else downstream.
 * @param {Picture} picture @param {number[]} first @param {"incoming" | "outgoing"} tone @param {Highlight} lit
 */
function follow({ scene, links }, first, tone, lit) {
  const upstream = tone === "incoming";
  const onward = upstream ? links.edgesInto : links.edgesFrom;
  // Each value is followed by itself, because a bundle may divide at a port.
  const pending = first.flatMap((edge) => valuesOn(scene.edges[edge]).map((value) => ({ edge, value })));
  const passed = new Set();
  for (const { edge, value } of pending) {
    lit.edges.set(edge, tone);
    const end = upstream ? scene.edges[edge].source : scene.edges[edge].target;
    const box = scene.boxes[end];
    if (!isConnector(box) || passed.has(`${end} ${value}`)) continue;
    // A value has one producer, but may have many distant consumers.
    const peers = upstream ? [box.jump ?? end] : (links.connectorsOfValue.get(value) ?? []);
    for (const connector of box.kind === "stub" ? [end, ...peers] : [end]) {
      if (!isConnector(scene.boxes[connector])) continue;
      passed.add(`${connector} ${value}`);
      lit.connectors.set(connector, tone);
      for (const next of onward.get(connector) ?? [])
        if (valuesOn(scene.edges[next]).includes(value)) pending.push({ edge: next, value });
    }
  }
}
