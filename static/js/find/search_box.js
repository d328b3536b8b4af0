/** The search field. It writes the query to the view state, and runs whatever query is there. */

import { Patterns } from "viewer/find/patterns";
import { termOf, tokensOf } from "viewer/find/query";
import { Results, syntax } from "viewer/find/results";
import { Search } from "viewer/find/search";
import { firstAtLeast } from "viewer/find/virtual_list";
import { h, icon, iconButton } from "viewer/shell/dom";
import { messageOf } from "viewer/shell/notices";
import { sameView } from "viewer/state/view_state";

/** @import { ModelIndex } from "viewer/find/model_index" */
/** @import { ModelPage } from "viewer/shell/model_page" */

const [SCREENFUL, KEYSTROKE_MS, SLICE_MS] = [40, 3, 6];
/** Counting the hits waits this long, because another keystroke would make the count unnecessary. */
const PAUSE_MS = 30;

export class SearchBox {
  results = new Results(
    (position) => this.#go(position),
    () => this.#selectAll(),
  );
  /** @type {Search | undefined} */
  search;
  /** @type {ModelIndex | undefined} */
  #index;
  /** @type {Patterns | undefined} */
  #patterns;
  #withoutIndex = "Reading the model…";
  #runs = 0;
  /** @type {string | undefined} The query whose hits are to be selected once they are all found. */
  #awaitsAll;
  /** A step that was asked for before its hit was found. */
  #awaitedStep = 0;
  /**
   * Whether the current history entry holds nothing but a new query. Each search has one entry, so that
   * Back restores a view together with its own query.
   */
  #isNewEntry = false;
  #count = h("span", { class: "find-count", role: "status" });
  /** @type {HTMLInputElement} */
  #input = h("input", {
    type: "text",
    role: "combobox",
    placeholder: "Search",
    "aria-label": "Search the model",
    "aria-controls": "hits",
    "aria-expanded": "false",
    autocomplete: "off",
    spellcheck: "false",
    oninput: () => this.#page.store[this.#isNewEntry ? "replace" : "push"]({ query: this.#typed(), hit: "" }),
    onkeydown: (event) => this.#press(event),
  });
  element = h(
    "div",
    { class: "find-box", role: "search" },
    icon("search"),
    this.#input,
    h("kbd", { "aria-hidden": "true" }, "/"),
    this.#count,
    iconButton("arrow-up", "Previous hit (Shift+Enter)", () => this.step(-1)),
    iconButton("arrow-down", "Next hit (Enter)", () => this.step(1)),
    iconButton("close", "Clear the search (Esc)", () => this.clear()),
    h("div", { class: "find-hint" }, syntax()),
  );
  #page;
  #settled;

  /** @param {ModelPage} page @param {() => void} settled Called when all hits are known, or there are none. */
  constructor(page, settled) {
    this.#page = page;
    this.#settled = settled;
    addEventListener("popstate", () => {
      this.#isNewEntry = false;
    });
    page.store.subscribe((state, before) => {
      if (state.query !== before.query) this.#isNewEntry = true;
      else if (state.hit || state.selection !== before.selection || !sameView(state, before))
        this.#isNewEntry = false;
      if (state.query !== before.query) {
        this.#awaitedStep = 0;
        this.#run();
      } else if (state.hit !== before.hit) this.#show();
    });
    this.#run();
  }

  /** @param {ModelIndex} index */
  use(index) {
    this.#index = index;
    this.#patterns = new Patterns(index);
    this.#run();
  }

  /** @param {string} message */
  fail(message) {
    this.#withoutIndex = message;
    this.#run();
  }

  focus() {
    this.#input.focus();
    this.#input.select();
  }

  clear() {
    this.#page.store.replace({ query: "", hit: "" });
    this.#isNewEntry = false;
    this.#page.stage.canvas.focus();
  }

  /** Goes to the next or previous hit, and wraps around at the ends. @param {number} by */
  step(by) {
    const { search } = this;
    const current = this.#current();
    const next = current < 0 && by < 0 ? -1 : current + by;
    const isKnown = search && (search.isDone || (next >= 0 && next < search.hits.length));
    this.#awaitedStep = isKnown ? 0 : by;
    if (isKnown && search.hits.length) this.#go((next + search.hits.length) % search.hits.length);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { key, shiftKey, isComposing } = event;
    if (isComposing) return;
    if (key === "Enter") this.step(shiftKey ? -1 : 1);
    else if (key === "ArrowDown" || key === "ArrowUp") this.step(key === "ArrowUp" ? -1 : 1);
    else if (key === "Escape") this.clear();
    else return;
    event.preventDefault();
  }

  /** @param {number} position */
  #go(position) {
    const [index, search] = [this.#index, this.search];
    if (!index || !search) return;
    const hit = search.hits[position];
    if (this.#isNewEntry || this.#page.store.state.hit) this.#page.store.replace({ hit: index.keys[hit] });
    else this.#page.store.push({ hit: index.keys[hit] });
    this.#page.goTo(index.keys[search.explain(hit).target], "replace");
  }

  #selectAll() {
    const [index, search] = [this.#index, this.search];
    this.#awaitsAll = search?.isDone ? undefined : this.#page.store.state.query;
    if (!index || !search?.isDone) return;
    const keys = [...new Set(search.hits.map((hit) => index.keys[hit]))].filter(Boolean);
    this.#page.selectAll(keys, keys[0]);
  }

  /** Half a surrogate pair cannot be written in a link. */
  #typed() {
    return this.#input.value.replace(/\p{Surrogate}/gu, "");
  }

  #current() {
    const { hit } = this.#page.store.state;
    const hits = this.search?.hits ?? [];
    const entry = hit && this.#index ? this.#index.find(hit) : -1;
    const position = firstAtLeast(hits.length, (at) => hits[at], entry);
    return hits[position] === entry ? position : -1;
  }

  async #run() {
    const run = ++this.#runs;
    const { query } = this.#page.store.state;
    const [index, tokens] = [this.#index, tokensOf(query)];
    if (this.#typed() !== query) this.#input.value = query;
    this.#input.setAttribute("aria-expanded", String(query !== ""));
    this.element.classList.toggle("has-query", query !== "");
    this.element.ariaBusy = "true";
    this.results.element.hidden = query === "";
    this.search = undefined;
    if (!tokens.length) return this.#stop("Type what to look for.", true);
    if (!index) return this.#stop(this.#withoutIndex);

    /** @type {Map<string, import("viewer/find/query").Matched> | undefined} */
    let matched;
    const sources = tokens.filter(({ isPattern }) => isPattern).map(({ text }) => text);
    try {
      if (sources.length) matched = await this.#patterns?.match(sources);
    } catch (error) {
      if (run === this.#runs) this.#stop(messageOf(error));
      return;
    }
    if (run !== this.#runs) return;
    const terms = tokens.map((token) =>
      termOf(token, index, token.isPattern ? matched?.get(token.text) : undefined),
    );
    const search = new Search(index, terms);
    this.search = search;
    search.advance(SCREENFUL, KEYSTROKE_MS);
    this.#show();
    if (!search.isDone) {
      for (let pause = search.hits.length < SCREENFUL ? 0 : PAUSE_MS; !search.isDone; pause = 0) {
        await new Promise((resume) => setTimeout(resume, pause));
        if (run !== this.#runs) return;
        const listed = search.hits.length;
        search.advance(Infinity, SLICE_MS);
        if (search.isDone || (listed < SCREENFUL && listed < search.hits.length)) this.#show();
      }
    }
    this.#settle();
  }

  /** @param {string} message @param {boolean} [withSyntax] */
  #stop(message, withSyntax) {
    this.results.say(message, withSyntax);
    this.#count.textContent = "";
    this.#input.removeAttribute("aria-activedescendant");
    this.#settle();
  }

  #settle() {
    this.element.ariaBusy = String(!this.#index);
    this.#settled();
    if (this.#awaitsAll === this.#page.store.state.query) this.#selectAll();
    else this.#awaitsAll = undefined;
  }

  #show() {
    const [index, search] = [this.#index, this.search];
    if (!index || !search) return;
    const current = this.#current();
    const { length } = search.hits;
    const total = length.toLocaleString("en") + (search.isDone ? "" : "+");
    const counted =
      current < 0
        ? `${total} ${total === "1" ? "hit" : "hits"}`
        : `${(current + 1).toLocaleString("en")} of ${total}`;
    this.#count.textContent = length || search.isDone ? counted : "";
    if (length) this.results.show(index, search, current);
    else if (search.isDone) this.results.say("Nothing matches. Try fewer or shorter words.", true);
    if (current < 0) this.#input.removeAttribute("aria-activedescendant");
    else this.#input.setAttribute("aria-activedescendant", `hit-${current}`);
    if (this.#awaitedStep) this.step(this.#awaitedStep);
  }
}
