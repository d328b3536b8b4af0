/** What the selected keys stand for: their kinds, and the names of their nodes and tensors. */

import { isGraph, isNode, isValue, KIND } from "viewer/find/model_index";

/** @import { ModelIndex } from "viewer/find/model_index" */
/** @typedef {"node" | "group" | "value"} Kind */

/** @type {Record<string, Kind | undefined>} */
const KINDS = { n: "node", v: "value", m: "group", g: "group", f: "group" };

/** Subgraphs and functions count as groups. A symbol has no kind. @param {string} key */
export const kindOf = (key) => KINDS[key[key.lastIndexOf(">") + 1]];

/**
 * Lists the names of the selected values, of the nodes' outputs, and of the values that leave the groups.
 * @param {ModelIndex} index @param {readonly string[]} keys
 */
export function tensorNames(index, keys) {
  const values = entriesOf(index, keys).flatMap((entry) => {
    const kind = index.kinds[entry];
    if (isValue(kind)) return [entry];
    return isNode(kind) ? outputsOf(index, entry) : leaving(index, entry);
  });
  return namesOf(index, values);
}

/**
 * Lists the names of the selected nodes, of the values' producers, and of the nodes in the groups.
 * @param {ModelIndex} index @param {readonly string[]} keys
 */
export function nodeNames(index, keys) {
  const nodes = entriesOf(index, keys).flatMap((entry) => {
    const kind = index.kinds[entry];
    if (isValue(kind)) return kind === KIND.result ? [index.parents[entry]] : [];
    return isNode(kind) ? [entry] : nodesIn(index, entry);
  });
  return namesOf(index, nodes);
}

/** @param {ModelIndex} index @param {readonly string[]} keys */
const entriesOf = (index, keys) => keys.map((key) => index.find(key)).filter((entry) => entry >= 0);

/** @param {ModelIndex} index @param {number[]} entries */
const namesOf = (index, entries) => [...new Set(entries.map((entry) => index.names[entry]).filter(Boolean))];

/** @param {ModelIndex} index @param {number} node */
const outputsOf = (index, node) =>
  Array.from({ length: index.outputsEnd(node) - node - 1 }, (_, at) => node + 1 + at);

/** Lists a group's nodes, without those in their subgraphs and functions. @param {ModelIndex} index @param {number} group */
function nodesIn({ kinds, ends }, group) {
  const nodes = [];
  for (let entry = group + 1; entry < ends[group]; entry = isNode(kinds[entry]) ? ends[entry] : entry + 1)
    if (isNode(kinds[entry])) nodes.push(entry);
  return nodes;
}

/** Lists the results of a group's drawn nodes that are used outside it. @param {ModelIndex} index @param {number} group */
function leaving(index, group) {
  const outputs = new Set(index.columns.outputs);
  const readers = readersOf(index);
  const isOutside = (/** @type {number} */ entry) => entry < group || entry >= index.ends[group];
  const isUsed = (/** @type {number} */ value) =>
    outputs.has(value) || (!isGraph(index.kinds[group]) && readers.get(value)?.some(isOutside));
  const nodes = nodesIn(index, group);
  const drawn = nodes.filter((node) => index.kinds[node] !== KIND.folded);
  return (drawn.length ? drawn : nodes).flatMap((node) => outputsOf(index, node)).filter(isUsed);
}

/** @type {WeakMap<ModelIndex, Map<number, number[]>>} */
const knownReaders = new WeakMap();

/** @param {ModelIndex} index */
function readersOf(index) {
  const readers = knownReaders.get(index) ?? new Map();
  if (knownReaders.has(index)) return /** @type {Map<number, number[]>} */ (readers);
  for (let node = 0; node < index.size; node++) {
    for (const value of isNode(index.kinds[node]) ? index.inputsOf(node) : [])
      if (!readers.get(value)?.push(node)) readers.set(value, [node]);
  }
  knownReaders.set(index, readers);
  return /** @type {Map<number, number[]>} */ (readers);
}
