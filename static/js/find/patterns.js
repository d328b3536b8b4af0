/** Runs regular expressions on another thread, which is ended when one takes too long. */

/** @import { ModelIndex } from "viewer/find/model_index" */
/** @import { Matched } from "viewer/find/query" */

/** @type {number} */
const SECONDS = Reflect.get(window, "boot").search_seconds;
const TOO_SLOW =
  `That regular expression takes too long: the limit is ${SECONDS} s (VIEWER_SEARCH_SECONDS). ` +
  "Try a simpler one.";

export class Patterns {
  /** @type {Worker | undefined} */
  #worker;
  /** @type {((reason: Error) => void) | undefined} Ends the match that is under way. */
  #abandon;
  /** @type {Map<string, Matched>} The matches of the latest query's patterns. */
  #known = new Map();
  #index;

  /** @param {ModelIndex} index */
  constructor(index) {
    this.#index = index;
  }

  /** Rejects with a message for the user. @param {string[]} sources @returns {Promise<Map<string, Matched>>} */
  async match(sources) {
    this.#abandon?.(new Error("Another search has begun."));
    const matched = new Map();
    for (const source of sources) matched.set(source, this.#known.get(source) ?? (await this.#ask(source)));
    this.#known = matched;
    return matched;
  }

  /** @param {string} source @returns {Promise<Matched>} */
  #ask(source) {
    let pattern;
    try {
      pattern = new RegExp(source, "i");
    } catch (error) {
      throw new Error(
        `That is not a regular expression: ${String(error).split(": ").at(-1)?.toLowerCase()}.`,
      );
    }
    const worker = this.#worker ?? this.#start();
    worker.postMessage({ pattern });
    return new Promise((resolve, reject) => {
      let timer = 0;
      /** @param {Error} reason */
      const abandon = (reason) => {
        clearTimeout(timer);
        worker.terminate();
        this.#worker = this.#abandon = undefined;
        reject(reason);
      };
      const tooSlow = () => abandon(new Error(TOO_SLOW));
      this.#abandon = abandon;
      worker.onerror = () => abandon(new Error("Regular expressions could not be run. Reload the page."));
      // The first message says that matching has begun, so a slow start does not count towards the time
      // limit.
      worker.onmessage = ({ data }) => {
        clearTimeout(timer);
        if (data?.isTooLarge) abandon(new Error("That regular expression is too large. Try a shorter one."));
        else if (data) {
          this.#abandon = undefined;
          resolve(data);
        } else timer = setTimeout(tooSlow, 1000 * SECONDS);
      };
    });
  }

  #start() {
    const { names, columns } = this.#index;
    this.#worker = new Worker(import.meta.resolve("viewer/find/pattern_worker"), { type: "module" });
    this.#worker.postMessage({ texts: { names, notes: columns.facts.map(({ note = "" }) => note) } });
    return this.#worker;
  }
}
