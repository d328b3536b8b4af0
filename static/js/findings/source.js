/** Fetches the open model's findings once, for the badges, the inspector and the tab. */

import { cachedQuery } from "viewer/panel/query_cache";

/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * @typedef {"error" | "warning" | "note"} Severity
 * @typedef {{name: string, key: string, op_type?: string}} Part
 *
 * @typedef {object} Finding
 * @property {string} rule
 * @property {string} title
 * @property {Severity} severity
 * @property {string} message
 * @property {string} fix
 * @property {Part[]} nodes
 * @property {Part[]} values
 * @property {string[]} keys The parts that get a badge for this finding.
 * @property {number | null} bytes
 *
 * @typedef {{counts: Record<Severity, number>, findings: Finding[], weights_read: boolean}} Report
 */

/** @type {WeakMap<ModelPage, FindingsSource>} */
const sources = new WeakMap();

/** @param {ModelPage} page */
export function findingsOf(page) {
  const source = sources.get(page) ?? new FindingsSource(page);
  sources.set(page, source);
  return source;
}

/** Fires "change" when `report` changes. */
class FindingsSource extends EventTarget {
  /** @type {Report | undefined} Undefined until the report for the current file and sizes has arrived. */
  report;
  #readsWeights = false;
  /** Counts changes of the file or the sizes, so that an outdated response is ignored. */
  #age = 0;
  #page;

  /** @param {ModelPage} page */
  constructor(page) {
    super();
    this.#page = page;
    page.events.addEventListener("shapes", () => {
      this.#age++;
      this.#set(undefined);
    });
  }

  /** @param {boolean} [readsWeights] Once that has worked, later loads read them too. @returns {Promise<Report>} */
  async load(readsWeights = this.#readsWeights) {
    const age = this.#age;
    const report = await cachedQuery(this.#page, readsWeights ? "findings-in-weights" : "findings");
    this.#readsWeights ||= readsWeights;
    if (age !== this.#age || readsWeights !== this.#readsWeights) return this.load();
    this.#set(report);
    return report;
  }

  /** @param {Report | undefined} report */
  #set(report) {
    if (report === this.report) return;
    this.report = report;
    this.dispatchEvent(new Event("change"));
  }
}
