/** The search index: the model as a tree of numbered entries. viewer/inspector/index.py writes it. */

import { untilStill } from "viewer/canvas/stillness";

/**
 * @typedef {object} Facts
 * @property {string} [note]
 * @property {string} [label]
 * @property {string} [dtype]
 * @property {string[]} [dims]
 * @property {string[]} [elements]
 * @property {string[]} [classes] A classifier's class labels.
 * @property {[name: string, elements: string[]][]} [attributes]
 *
 * @typedef {object} Columns
 * @property {string} kinds
 * @property {number[]} depths
 * @property {number[]} heads
 * @property {number[]} tails
 * @property {number[]} about
 * @property {string[]} texts
 * @property {Facts[]} facts
 * @property {Record<number, string>} steps
 * @property {number[]} reads
 * @property {number[]} hosts
 * @property {number[]} links
 * @property {number[]} outputs
 */

export const KIND = {
  graph: "g",
  function: "f",
  definition: "d",
  body: "b",
  group: "m",
  run: "r",
  node: "n",
  folded: "h",
  entered: "e",
  result: "o",
  input: "i",
  weight: "w",
  undefined: "u",
};

const SLICE_MS = 6;

/** @param {string} kind */
export const isNode = (kind) => kind === KIND.node || kind === KIND.folded || kind === KIND.entered;
/** @param {string} kind */
export const isValue = (kind) =>
  kind === KIND.result || kind === KIND.weight || kind === KIND.input || kind === KIND.undefined;
/** @param {string} kind */
export const isGroup = (kind) => kind === KIND.group || kind === KIND.run;
/** @param {string} kind */
export const isGraph = (kind) => !isNode(kind) && !isValue(kind) && !isGroup(kind);

/**
 * Normalises text for matching, because exporters write the same path with slashes or with dots.
 * @param {string} text
 */
export const plain = (text) => text.toLowerCase().replaceAll("/", ".");

/** Lets the browser paint. A timer would do that too, but it waits for 4 ms each time. */
const nextTask = () =>
  new Promise((resume) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resume(port1.close());
    port2.postMessage(null);
  });

/** @param {unknown[]} a @param {unknown[]} b */
const areSame = (a, b) => a.length === b.length && a.every((each, at) => each === b[at]);

/** Tells whether two indexes differ at most in what they say of values. @param {Columns} a @param {Columns} b */
function haveSameTree(a, b) {
  const lists = /** @type {const} */ (["depths", "heads", "tails", "texts", "reads", "hosts"]);
  if (a.kinds !== b.kinds || !lists.every((name) => areSame(a[name], b[name]))) return false;
  return a.about.every((about, entry) => {
    const [one, other] = [a.facts[about], b.facts[b.about[entry]]];
    const isAlike = isValue(a.kinds[entry]) || (one.note === other.note && one.label === other.label);
    return isAlike && a.steps[entry] === b.steps[entry];
  });
}

export class ModelIndex {
  /** @type {string[]} */
  names = [];
  /** @type {string[]} */
  keys = [];
  /** @type {string[]} The text that search words are matched against: the name, and the operator or class. */
  words = [];
  /** @type {Map<string, number>} */
  #entryOfKey = new Map();

  /**
   * Builds the index in slices, so that the page stays responsive.
   * @param {Columns} columns @param {ModelIndex} [earlier] If only the values' types differ, its tree is reused.
   */
  static async from(columns, earlier) {
    await untilStill();
    const index = new ModelIndex(columns);
    if (earlier && haveSameTree(columns, earlier.columns)) {
      index.#entryOfKey = earlier.#entryOfKey;
      return Object.assign(index, earlier, { columns });
    }
    let since = performance.now();
    for (const _ of index.#read()) {
      if (performance.now() - since < SLICE_MS) continue;
      await nextTask();
      await untilStill();
      since = performance.now();
    }
    return index;
  }

  /** @param {Columns} columns */
  constructor(columns) {
    this.columns = columns;
    this.kinds = columns.kinds;
    this.size = columns.kinds.length;
    this.parents = new Int32Array(this.size);
    /** For each entry, the first later entry that is not inside it. */
    this.ends = new Int32Array(this.size).fill(this.size);
    /**
     * For each entry, what represents it when it is not drawn: the node that it is folded into, or else its
     * parent.
     */
    this.standIns = new Int32Array(this.size);
    this.readsAt = new Int32Array(this.size);
  }

  *#read() {
    const { kinds, depths, heads, tails, texts, steps, reads, hosts } = this.columns;
    // Entries share their texts and facts, so each is normalised once.
    const plainTexts = texts.map(plain);
    /** @param {number} entry @returns {string} */
    const plainName = (entry) =>
      (heads[entry] < 0 ? plainName(this.parents[entry]) : plainTexts[heads[entry]]) +
      plainTexts[tails[entry]];
    /** @type {string[]} */
    const endings = new Array(this.columns.facts.length);
    /** @param {number} entry */
    const plainFacts = (entry) => {
      const { note = "", label = "" } = this.factsOf(entry);
      endings[this.columns.about[entry]] ??= plain(`\n${note}\n${label}`);
      return endings[this.columns.about[entry]];
    };
    /** @type {number[]} */
    const path = [];
    const prefixes = [""];
    let [read, host] = [0, 0];
    for (let entry = 0; entry < this.size; entry++) {
      const [kind, depth] = [kinds[entry], depths[entry]];
      while (path.length > depth) this.ends[path.pop() ?? 0] = entry;
      const parent = path.at(-1) ?? -1;
      path.push(entry);
      this.parents[entry] = parent;
      this.standIns[entry] = (kind === KIND.folded && hosts[host++] + entry) || parent;
      if (this.standIns[entry] === entry) this.standIns[entry] = parent;
      if (isNode(kind)) {
        this.readsAt[entry] = read;
        read += reads[read] + 1;
      }
      const name = (heads[entry] < 0 ? this.names[parent] : texts[heads[entry]]) + texts[tails[entry]];
      const key = prefixes[depth] + (steps[entry] ?? (isNode(kind) ? "n:" : "v:") + name);
      const isFunction = kind === KIND.body || kind === KIND.function || kind === KIND.definition;
      prefixes[depth + 1] = isFunction ? `${key}>` : prefixes[depth];
      this.names.push(name);
      this.keys.push(key);
      if (!this.#entryOfKey.has(key)) this.#entryOfKey.set(key, entry);
      this.words.push(isValue(kind) ? plainName(entry) : plainName(entry) + plainFacts(entry));
      if (entry % 256 === 0) yield;
    }
  }

  /** -1 when there is none. @param {string | undefined} key */
  find(key) {
    return key === undefined ? -1 : (this.#entryOfKey.get(key) ?? -1);
  }

  /** @param {number} entry */
  factsOf(entry) {
    return this.columns.facts[this.columns.about[entry]];
  }

  /** Returns a short label, for use under the heading of the entry's module. @param {number} entry */
  labelOf(entry) {
    const { label, note = "" } = this.factsOf(entry);
    const name = this.names[entry];
    if (isNode(this.kinds[entry])) return name.slice(name.lastIndexOf("/") + 1) || note;
    return label || name || note;
  }

  /** @param {number} entry -1 for the top of the tree. */
  childrenOf(entry) {
    const children = [];
    const end = entry < 0 ? this.size : this.ends[entry];
    for (let child = entry + 1; child < end; child = this.ends[child]) children.push(child);
    return children;
  }

  /** @param {number} node */
  inputsOf(node) {
    const { reads } = this.columns;
    const at = this.readsAt[node];
    return reads.slice(at + 1, at + 1 + reads[at]).map((back) => node - back);
  }

  /**
   * Returns the end of a node's outputs, which are the entries that directly follow the node.
   * @param {number} node
   */
  outputsEnd(node) {
    let end = node + 1;
    while (this.kinds[end] === KIND.result && this.parents[end] === node) end++;
    return end;
  }
}
