/** Search hits and traces on the picture. */

/** @import { Box, Edge, Scene } from "viewer/canvas/scene" */

/**
 * Each function is called once for each box or edge of each Scene.
 * @typedef {object} Marks
 * @property {(box: Box, index: number) => number} [boxes] How many hits are in or on a box.
 * @property {{box: (box: Box, index: number) => boolean, edge: (edge: Edge, index: number) => boolean}} [dim]
 *   True for what lies outside the trace.
 * @property {"incoming" | "outgoing"} [lit] The colour of the edges that are not dim.
 *
 * @typedef {object} Marked The results of those functions for one Scene, by index.
 * @property {Map<number, number>} hits
 * @property {{boxes: boolean[], edges: boolean[]}} [dim]
 * @property {"incoming" | "outgoing"} [lit]
 */

/** @param {Marks} marks @param {Scene} scene @returns {Marked} */
export function markedIn({ boxes, dim, lit }, scene) {
  const hits = new Map();
  for (let index = 0; boxes && index < scene.boxes.length; index++) {
    const count = boxes(scene.boxes[index], index);
    if (count > 0) hits.set(index, count);
  }
  return { hits, lit, dim: dim && { boxes: scene.boxes.map(dim.box), edges: scene.edges.map(dim.edge) } };
}
