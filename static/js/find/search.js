/** One search through the index. It finds hits only on demand, so that each keystroke stays fast. */

import { isNode, isValue, KIND } from "viewer/find/model_index";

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
      /** For each container, whether its name or the name of a container around it matches. */
      within: new Uint8Array(named && terms.length > 1 ? index.size : 0),
    }));
    if (!terms.length) this.#next = index.size;
  }

  get isDone() {
    return this.#next >= this.#index.size;
  }

  /**
   * Continues the search until it has the given number of hits, or until the given time has passed.
   * @param {number} enough @param {number} ms
   */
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

  /**
   * Returns the key to select for a hit, and the reason for the match if the name does not show it.
   * @param {number} hit
   */
  explain(hit) {
    /** @type {string[]} */
    const reasons = [];
    const value = this.#match(hit, reasons);
    const isOutput = value !== hit && reasons.includes(this.#outputReason(value));
    return { target: isOutput ? value : hit, reasons: [...new Set(reasons)] };
  }

  /**
   * Returns the output for which all terms hold, or else the entry itself, or -1 if nothing matches.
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
    // Being inside a matching module is not enough, or a module's name would find everything in it.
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
      // The name of a repeat group, such as layers.0-31, must not match for one of its instances.
      const isNamed = kinds[entry] !== KIND.run && term.named?.(entry);
      term.within[entry] = isNamed || this.#isWithin(parents[entry], term) ? YES : NO;
    }
    return term.within[entry] === YES;
  }

  /**
   * Tests an entry's facts. The result is cached, because many entries share the same facts.
   * @param {Test} test
   */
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
