/** Adds search, the outline, tracing and walking to a model's page. Loaded after the first picture. */

import { foldedSelection } from "viewer/find/folded_selection";
import { boxShowing, hitCounts, litBy } from "viewer/find/marking";
import { ModelIndex } from "viewer/find/model_index";
import { Outline } from "viewer/find/outline";
import { SearchBox } from "viewer/find/search_box";
import { mountSkipLinks } from "viewer/find/skip_links";
import { TraceBar } from "viewer/find/trace_bar";
import { Walk } from "viewer/find/walk";
import { byId, h, iconButton } from "viewer/shell/dom";
import { float } from "viewer/shell/floating";
import { KEYS } from "viewer/shell/keys";
import { messageOf } from "viewer/shell/notices";

/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {ModelPage} page */
export async function mountFind(page) {
  await page.addStyle("find");
  const finder = new Finder(page);
  Object.assign(page, { finder });
  finder.refresh();
  mountSkipLinks(page);
}

export class Finder {
  /** @type {ModelIndex | undefined} */
  index;
  #requests = 0;
  #hasFailed = false;
  #isMarked = false;
  #isFoldedSelected = false;
  /** @type {{of: unknown[], lit: ReturnType<typeof litBy>} | undefined} */
  #lighting;
  #spoken = h("div", { class: "spoken", "aria-live": "polite" });
  #page;

  /** @param {ModelPage} page */
  constructor(page) {
    this.#page = page;
    this.searchBox = new SearchBox(page, () => this.#mark());
    this.traceBar = new TraceBar(page, () => this.#mark());
    this.outline = new Outline(page);
    const outlineButton = iconButton("outline", "Outline (T)", () => this.outline.toggle());
    const left = byId("left");
    byId("find").append(this.searchBox.element, outlineButton);
    left.append(this.searchBox.results.element, this.outline.element);
    float("bottom-left", this.traceBar.element);
    byId("stage").append(this.#spoken);
    const follow = () => {
      const { query, outline } = page.store.state;
      left.hidden = !query && !outline;
      outlineButton.ariaPressed = String(outline !== "");
    };
    follow();
    page.store.subscribe(follow);
    page.store.subscribe(({ query, outline }, before) => {
      if (this.#hasFailed && (query !== before.query || outline !== before.outline)) this.refresh();
    });
    page.store.subscribe((state, before) => state.selection !== before.selection && this.#markFolded());
    page.onScene(() => this.#mark());
    this.#addKeys();
  }

  /** Fetches the index, at first and whenever the model or its types have changed. */
  async refresh() {
    const request = ++this.#requests;
    this.#hasFailed = false;
    try {
      const index = await ModelIndex.from(await this.#page.backend.index(), this.index);
      if (request !== this.#requests) return;
      this.index = index;
      this.searchBox.search = undefined;
      for (const part of [this.traceBar, this.searchBox, this.outline]) part.use(index);
      this.#markFolded();
      this.#page.events.dispatchEvent(new Event("index"));
    } catch (error) {
      if (request !== this.#requests) return;
      this.#hasFailed = true;
      for (const part of [this.searchBox, this.outline]) part.fail(messageOf(error));
    }
  }

  #markFolded() {
    const { stage, store } = this.#page;
    const overlay = this.index ? foldedSelection(this.index, store.state.selection) : null;
    if (overlay || this.#isFoldedSelected) stage.dress("folded selection", overlay);
    this.#isFoldedSelected = overlay !== null;
  }

  #mark() {
    const { index } = this;
    const { stage } = this.#page;
    const { picture } = stage;
    if (!index || !picture) return;
    const { search } = this.searchBox;
    const { trace, asked } = this.traceBar;
    const counts = search?.isDone && search.hits.length ? hitCounts(index, picture, search.hits) : undefined;
    if (!counts && !trace && !this.#isMarked) return;
    this.#isMarked = Boolean(counts || trace);
    if (!trace) this.#lighting = undefined;
    else if (this.#lighting?.of[0] !== trace || this.#lighting.of[1] !== picture) {
      this.#lighting = { of: [trace, picture], lit: litBy(index, picture, trace.passed) };
    }
    const lit = this.#lighting?.lit;
    stage.mark({
      boxes: counts && ((_, at) => counts[at]),
      dim: lit && { box: (_, at) => !lit.boxes[at], edge: (_, at) => !lit.edges[at] },
      lit: lit && (asked[0] === "up" ? "incoming" : "outgoing"),
    });
  }

  #addKeys() {
    const { searchBox, traceBar, outline } = this;
    const { stage, store } = this.#page;
    const walk = new Walk(this.#page, (key) =>
      this.index && stage.picture ? boxShowing(this.index, stage.picture, this.index.find(key)) : -1,
    );
    /** @param {unknown} _ @param {KeyboardEvent} event */
    const step = (_, { key, shiftKey }) => {
      const box = !shiftKey && walk.step(key);
      if (box !== false)
        this.#spoken.textContent = box ? `${box.title} ${box.note ?? ""}` : "Nothing is in that direction";
      return box;
    };
    /** @param {number} by */
    const toHit = (by) => () => store.state.query !== "" && searchBox.step(by);
    const rows = [
      { keys: ["/", "Ctrl+f"], does: "Search", run: () => searchBox.focus() },
      { keys: ["F3", "Ctrl+g"], does: "Next hit", run: toHit(1) },
      { keys: ["Shift+F3", "Ctrl+Shift+g"], does: "Previous hit", run: toHit(-1) },
      { keys: ["t"], does: "Show or hide the outline", run: () => outline.toggle() },
      { keys: ["ArrowUp", "ArrowDown"], does: "Walk to a producer or consumer", run: step },
      { keys: ["ArrowLeft", "ArrowRight"], does: "Walk sideways", run: step },
      { keys: ["u"], does: "Trace upstream", run: () => traceBar.start("up") },
      { keys: ["d"], does: "Trace downstream", run: () => traceBar.start("down") },
      { keys: ["b"], does: "Trace the paths to the next selection", run: () => traceBar.choose() },
      { keys: ["x"], does: "Show only the trace", run: () => traceBar.isolate() },
      { keys: ["Escape"], does: "End the trace", run: () => traceBar.end() },
    ];
    const offered = rows.filter(({ keys }) => keys[0] !== "x" || this.#page.can.layOut);
    KEYS.push(...offered.map((row) => ({ section: "Find", ...row })));
  }
}
