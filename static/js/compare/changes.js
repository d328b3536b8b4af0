/**
 * Holds the changes of a comparison: their marks on the graph, the listed changes, and the current change.
 */

import { setBadges } from "viewer/overlay/badges";
import { messageOf } from "viewer/shell/notices";

/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * @typedef {"added" | "removed" | "changed"} Tone
 * @typedef {{tone: Tone, is_node: boolean, title: string, name: string, summary: string, keys: string[],
 *   is_unmarked?: boolean}} Change
 * @typedef {{text: string, changes: number[], breaks_callers: boolean, is_problem?: boolean}} ChangeGroup
 *
 * @typedef {object} Report
 * @property {Change[]} changes
 * @property {Record<Tone, number>} node_counts
 * @property {ChangeGroup[]} themes
 * @property {string[]} notes
 * @property {boolean} [is_conversion] Whether one model was converted from the other.
 * @property {boolean} equal Whether nothing differs and every weight was compared.
 * @property {boolean} is_reading Whether large weights have so far only been sampled.
 * @property {number} weights_unknown How many weights lack their data.
 * @property {string} weights_problem
 * @property {boolean} [weights_left_out] Whether weights were left out of a shared copy.
 */

/** @type {WeakMap<ModelPage, Changes>} */
const all = new WeakMap();

/** @param {ModelPage} page */
export function changesOf(page) {
  const changes = all.get(page) ?? new Changes(page);
  all.set(page, changes);
  return changes;
}

/** Fires "list" when `listed` changes, "current" when `current` does, and "reading" when `reading` does. */
export class Changes extends EventTarget {
  /** @type {Report} */
  report = {
    changes: [],
    node_counts: { added: 0, removed: 0, changed: 0 },
    themes: [],
    notes: [],
    equal: false,
    is_reading: false,
    weights_unknown: 0,
    weights_problem: "",
  };
  /** While the report `is_reading`: the share that is read, and why the reading stopped, if it did. */
  reading = { progress: 0, problem: "" };
  /** @type {number[]} Positions in the report. */
  listed = [];
  /** @type {ChangeGroup | Tone | "other" | undefined} A tone lists nodes, and "other" lists all the rest. */
  filter;
  /** A position in the report, or -1. */
  current = -1;
  /** @type {Map<string, number>} */
  #byKey = new Map();
  /** @type {{revision: string | undefined, done: Promise<void>} | undefined} */
  #loading;
  /** @type {Promise<void> | undefined} */
  #whole;
  /** Counts requests for the report, so that only the last one is followed. */
  #requests = 0;
  #page;

  /** @param {ModelPage} page */
  constructor(page) {
    super();
    this.#page = page;
    page.store.subscribe((state, before) => state.selection !== before.selection && this.#followSelection());
  }

  /** Requests the report, once for each revision of the files. */
  load() {
    const revision = this.#page.stage.picture?.scene.revision;
    if (!this.#loading || this.#loading.revision !== revision) {
      const done = this.#ask(++this.#requests);
      done.catch(() => {
        this.#loading = undefined;
      });
      this.#loading = { revision, done };
    }
    return this.#loading.done;
  }

  /** Requests the report as `load` does, and waits until every weight has been read. */
  async loadWhole() {
    await this.load();
    await this.#whole;
    if (this.report.is_reading) throw new Error(this.reading.problem || "The models changed. Try again.");
  }

  /** Continues to read the weights, after the first report or after a failure. */
  readOn() {
    const request = ++this.#requests;
    this.#tell({ progress: 0, problem: "" });
    this.#whole = this.#read(request).catch((error) => {
      if (request === this.#requests) this.#tell({ progress: 0, problem: messageOf(error) });
    });
  }

  /** @param {Changes["filter"]} filter */
  list(filter) {
    this.filter = filter;
    const { changes } = this.report;
    this.listed =
      typeof filter === "object"
        ? filter.changes
        : [...changes.keys()].filter(
            (at) => !filter || (changes[at].is_node ? changes[at].tone : "other") === filter,
          );
    this.dispatchEvent(new Event("list"));
  }

  /** Goes to the next or previous listed change, and wraps around at the ends. @param {number} by */
  step(by) {
    const { listed, current } = this;
    const near = by > 0 ? listed.find((at) => at > current) : listed.findLast((at) => at < current);
    const to = near ?? listed.at(by > 0 ? 0 : -1);
    if (to !== undefined) this.goTo(to);
  }

  /** @param {number} at */
  goTo(at) {
    this.#setCurrent(at);
    const [key] = this.report.changes[at].keys;
    if (key) this.#page.goTo(key);
  }

  /** @param {number} request */
  async #ask(request) {
    const report = await this.#page.backend.query("changes", { early: 1 });
    if (request !== this.#requests) return;
    this.#take(report);
    if (report.is_reading) this.readOn();
  }

  /** @param {number} request */
  async #read(request) {
    const page = this.#page;
    for (;;) {
      const { progress } = await page.backend.query("changes", { progress: 1 });
      if (request !== this.#requests) return;
      if (progress === null) break;
      this.#tell({ progress, problem: "" });
    }
    const report = await page.backend.query("changes");
    // A layer that was found to differ moves out of its collapsed stack.
    await page.refresh(false);
    await Reflect.get(page, "finder")?.refresh();
    if (request === this.#requests) this.#take(report);
  }

  /** @param {Changes["reading"]} reading */
  #tell(reading) {
    this.reading = reading;
    this.dispatchEvent(new Event("reading"));
  }

  /** @param {Report} report */
  #take(report) {
    this.report = report;
    this.#byKey.clear();
    const badges = new Map();
    for (const [at, { tone, title, name, summary, keys, is_unmarked }] of report.changes.entries()) {
      const text = `${[title, name].join(" ").trim()}: ${summary || tone}`;
      for (const key of keys.filter((key) => !badges.has(key))) {
        if (!is_unmarked) badges.set(key, { tone, text });
        if (!is_unmarked || !this.#byKey.has(key)) this.#byKey.set(key, at);
      }
    }
    setBadges(this.#page, "changes", badges);
    this.current = -1;
    this.list(undefined);
    this.#followSelection();
  }

  #followSelection() {
    const { selection } = this.#page.store.state;
    if (!this.report.changes[this.current]?.keys.includes(selection))
      this.#setCurrent(this.#byKey.get(selection) ?? -1);
  }

  /** @param {number} at */
  #setCurrent(at) {
    this.current = at;
    this.dispatchEvent(new Event("current"));
  }
}
