/**
 * Finds what is upstream or downstream of a part, or between two. It must agree with
 * viewer/inspector/trace.py.
 */

import { isNode, isValue, KIND } from "viewer/find/model_index";

/** @import { ModelIndex } from "viewer/find/model_index" */

/**
 * @typedef {object} Trace
 * @property {Uint8Array} passed 1 for each node and value that the data passes.
 * @property {boolean} connected False for two ends with no path between them.
 *
 * @typedef {{first: Int32Array, next: Int32Array, to: number[]}} Arcs Linked lists, one for each entry.
 */

/** @type {WeakMap<ModelIndex, {up: Arcs, down: Arcs}>} */
const built = new WeakMap();

/**
 * Computes a trace. Returns null if a key is not in the model.
 * @param {ModelIndex} index @param {readonly string[]} trace "up" or "down" and a key, or "between" and two.
 * @returns {Trace | null}
 */
export function traced(index, [way, ...keys]) {
  const ends = keys.map((key) => inside(index, index.find(key)));
  if (!ends.length || ends.some((end) => !end.length)) return null;
  if (way !== "between") return { passed: reach(index, ends[0], way === "up"), connected: true };
  for (const [first, last] of [ends, ends.toReversed()]) {
    const before = reach(index, last, true);
    const passed = reach(index, first, false).map((after, entry) => after & before[entry]);
    if (passed.includes(1)) return { passed, connected: true };
  }
  const passed = new Uint8Array(index.size);
  for (const entry of ends.flat()) passed[entry] = 1;
  return { passed, connected: false };
}

/**
 * Returns the entries at which a trace starts: a value itself, or the nodes of any other entry.
 * @param {ModelIndex} index @param {number} entry
 */
function inside({ kinds, ends }, entry) {
  if (entry < 0) return [];
  if (isValue(kinds[entry])) return [entry];
  const nodes = [];
  for (let inner = entry; inner < ends[entry]; inner++) if (isNode(kinds[inner])) nodes.push(inner);
  return nodes;
}

/** @param {ModelIndex} index @param {number[]} starts @param {boolean} up */
function reach(index, starts, up) {
  const arcs = built.get(index) ?? arcsOf(index);
  built.set(index, arcs);
  const { first, next, to } = up ? arcs.up : arcs.down;
  const seen = new Uint8Array(index.size);
  /** @type {number[]} */
  const waiting = [];
  /** @param {number} entry */
  const visit = (entry) => {
    if (!seen[entry]) waiting.push(entry);
    seen[entry] = 1;
  };
  for (const start of starts) {
    visit(start);
    if (index.kinds[start] !== KIND.entered) continue;
    if (up) index.inputsOf(start).forEach(visit);
    else for (let output = index.outputsEnd(start) - 1; output > start; output--) visit(output);
  }
  for (const entry of waiting) for (let arc = first[entry]; arc >= 0; arc = next[arc]) visit(to[arc]);
  return seen;
}

/** @param {ModelIndex} index */
function arcsOf(index) {
  const { kinds, size, parents, columns } = index;
  const sources = columns.links.filter((_, at) => at % 2 === 0);
  const targets = columns.links.filter((_, at) => at % 2 === 1);
  for (let entry = 0; entry < size; entry++) {
    if (kinds[entry] === KIND.node || kinds[entry] === KIND.folded) {
      for (const input of index.inputsOf(entry)) {
        sources.push(input);
        targets.push(entry);
      }
    } else if (kinds[entry] === KIND.result && kinds[parents[entry]] !== KIND.entered) {
      sources.push(parents[entry]);
      targets.push(entry);
    }
  }
  /** @param {number[]} from @param {number[]} to @returns {Arcs} */
  const linked = (from, to) => {
    const [first, next] = [new Int32Array(size).fill(-1), new Int32Array(from.length)];
    for (let arc = 0; arc < from.length; arc++) {
      next[arc] = first[from[arc]];
      first[from[arc]] = arc;
    }
    return { first, next, to };
  };
  return { up: linked(targets, sources), down: linked(sources, targets) };
}
