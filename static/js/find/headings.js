/** The headings in the list of hits, which say in which module, subgraph and call a hit lies. */

import { isGraph, isGroup, isNode, KIND } from "viewer/find/model_index";

/** @import { ModelIndex } from "viewer/find/model_index" */

const MOST_LINES = 5;
const SEPARATOR = " › ";

/**
 * Returns the module, graph or call under which an entry is listed. A module is listed under itself.
 * @param {ModelIndex} index @param {number} entry
 */
export function homeOf({ kinds, parents }, entry) {
  let home = kinds[entry] === KIND.group ? entry : parents[entry];
  while (home > 0 && (isNode(kinds[home]) || kinds[home] === KIND.run)) home = parents[home];
  return home;
}

/**
 * Returns the path of a module, graph or call as lines. A long line loses its start, so each subgraph and
 * call ends a line.
 * @param {ModelIndex} index @param {number} home
 */
export function headingOf(index, home) {
  /** @type {string[][]} */
  const lines = [];
  let inModule = false;
  for (let entry = home; entry > 0; entry = index.parents[entry]) {
    const kind = index.kinds[entry];
    if (!lines.length || isGraph(kind)) lines.unshift([]);
    if (kind === KIND.run || kind === KIND.body) continue;
    const [steps] = lines;
    const name = isNode(kind) ? numberedLabels(index).get(entry) : undefined;
    const step = name ?? index.names[entry];
    // A module's name is a whole path already.
    if (!(isGroup(kind) && inModule && steps[0].includes(step))) steps.unshift(step);
    inModule = isGroup(kind);
  }
  if (lines.length > MOST_LINES) lines.push(lines.splice(MOST_LINES - 1).flat());
  return lines.length ? lines.map((steps) => steps.join(SEPARATOR)) : ["Main graph"];
}

/** @type {WeakMap<ModelIndex, Map<number, string>>} */
const labelsOfIndex = new WeakMap();

/**
 * Labels each call and each node with subgraphs. Those that share a label and a heading are numbered.
 * @param {ModelIndex} index
 */
function numberedLabels(index) {
  let labels = labelsOfIndex.get(index);
  if (labels) return labels;
  /** @type {Map<string, number[]>} */
  const alike = new Map();
  const { kinds } = index;
  for (let node = kinds.indexOf(KIND.entered); node >= 0; node = kinds.indexOf(KIND.entered, node + 1)) {
    const place = `${homeOf(index, node)} ${index.labelOf(node)}`;
    if (!alike.get(place)?.push(node)) alike.set(place, [node]);
  }
  labels = new Map();
  for (const nodes of alike.values()) {
    for (const [at, node] of nodes.entries())
      labels.set(node, index.labelOf(node) + (nodes.length > 1 ? ` (${at + 1} of ${nodes.length})` : ""));
  }
  labelsOfIndex.set(index, labels);
  return labels;
}
