/** One search through the index. It goes only as far as it is asked to, so a keystroke stays cheap. */

import { isGroup, isNode, isValue, KIND } from "viewer/find/model_index";

/** @import { ModelIndex } from "viewer/find/model_index" */
/** @import { Term, Test } from "viewer/find/query" */

const [UNKNOWN, NO, YES] = [0, 1, 2];

export class Search {
  /** @type {number[]} Entries in execution order. A node stands for its outputs too. */
  hits = [];
  #next = 0;
  #index;
  #terms;

  /** @param {ModelIndex} index @param {Term[]} terms */
  constructor(index, terms) {
    this.#index = index;
    this.words = terms.flatMap(({ word }) => word ?? []);
    this.#terms = terms.map(({ named, node, value }) => ({
      named,
      node: node && this.#remembered(node),
      value: value && this.#remembered(value),
      /** Whether each container, or one around it, is named so. */
      within: new Uint8Array(named && terms.length > 1 ? index.size : 0),
    }));
    if (!terms.length) this.#next = index.size;
  }

  get isDone() {
    return this.#next >= this.#index.size;
  }

  /** Goes on until there are so many hits, or for about so long. @param {number} enough @param {number} ms */
  advance(enough, ms) {
    const { kinds, size, ends } = this.#index;
    const deadline = performance.now() + ms;
    for (let count = 1; this.#next < size && this.hits.length < enough; count++) {
      if (count % 256 === 0 && performance.now() > deadline) return;
      const entry = this.#next++;
      const kind = kinds[entry];
      if (kind === KIND.definition) this.#next = ends[entry];
      else if (kind === KIND.result || kind === KIND.body || entry === 0) continue;
      else if (this.#match(entry) >= 0) this.hits.push(entry);
    }
  }

  /** What to select for a hit, and why it is one where its name does not say. @param {number} hit */
  explain(hit) {
    /** @type {string[]} */
    const reasons = [];
    const value = this.#match(hit, reasons);
    const isOutput = value !== hit && reasons.includes(this.#outputReason(value));
    return { target: isOutput ? value : hit, reasons: [...new Set(reasons)] };
  }

  /**
   * All terms must hold for one output. Returns that, else the entry itself, or -1 for no match.
   * @param {number} entry @param {string[]} [reasons]
   */
  #match(entry, reasons) {
    const end = isNode(this.#index.kinds[entry]) ? this.#index.outputsEnd(entry) : 0;
    if (end <= entry + 1) return this.#holds(entry, entry, reasons) ? entry : -1;
    for (let output = entry + 1; output < end; output++) {
      if (this.#holds(entry, output, reasons)) return output;
      reasons?.splice(0);
    }
    return -1;
  }

  /** @param {number} entry @param {number} value @param {string[]} [reasons] */
  #holds(entry, value, reasons) {
    const { kinds, parents } = this.#index;
    // Lying in a module that matches is not enough, or its name would find all that it holds.
    let isOwn = false;
    for (const term of this.#terms) {
      if (!term.named?.(entry)) {
        const reason =
          (isNode(kinds[entry]) && term.node?.(entry)) ||
          (isValue(kinds[value]) && term.value?.(value)) ||
          (value !== entry && term.named?.(value) && this.#outputReason(value));
        if (reason) reasons?.push(reason);
        else if (term.within.length && this.#isWithin(parents[entry], term)) continue;
        else return false;
      }
      isOwn = true;
    }
    return isOwn;
  }

  /** @param {number} value */
  #outputReason(value) {
    const name = this.#index.names[value];
    return `output ${name.slice(name.lastIndexOf("/") + 1)}`;
  }

  /** @param {number} entry @param {{named: Term["named"], within: Uint8Array}} term @returns {boolean} */
  #isWithin(entry, term) {
    if (entry <= 0) return false;
    if (term.within[entry] === UNKNOWN) {
      const { kinds, parents } = this.#index;
      // A run's name, layers.0-31, says nothing about one of its instances.
      const isNamed = kinds[entry] !== KIND.run && term.named?.(entry);
      term.within[entry] = isNamed || this.#isWithin(parents[entry], term) ? YES : NO;
    }
    return term.within[entry] === YES;
  }

  /** Many entries share their facts, which are tested once. @param {Test} test */
  #remembered(test) {
    const { about, facts } = this.#index.columns;
    /** @type {(string | undefined)[]} */
    const answers = new Array(facts.length);
    return (/** @type {number} */ entry) => {
      answers[about[entry]] ??= test(facts[about[entry]]);
      return answers[about[entry]];
    };
  }
}

/** The module, graph or call under which an entry is listed; a module is its own. @param {ModelIndex} index @param {number} entry */
export function homeOf({ kinds, parents }, entry) {
  let home = kinds[entry] === KIND.group ? entry : parents[entry];
  while (home > 0 && (isNode(kinds[home]) || kinds[home] === KIND.run)) home = parents[home];
  return home;
}

/** Where a home is, as a path. @param {ModelIndex} index @param {number} home */
export function pathOf(index, home) {
  /** @type {string[]} */
  const steps = [];
  let inModule = false;
  for (let entry = home; entry > 0; entry = index.parents[entry]) {
    const kind = index.kinds[entry];
    if (kind === KIND.run || kind === KIND.body) continue;
    const name = isNode(kind) ? index.labelOf(entry) : index.names[entry];
    // A module's name is a whole path already.
    if (!(isGroup(kind) && inModule && steps[0].includes(name))) steps.unshift(name);
    inModule = isGroup(kind);
  }
  return steps.join(" › ") || "Main graph";
}
