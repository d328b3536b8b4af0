/** The model as a tree of modules, nodes and graphs, for the mouse, the keyboard and screen readers. */

import { isValue, KIND } from "viewer/find/model_index";
import { VirtualList } from "viewer/find/virtual_list";
import { h, icon } from "viewer/shell/dom";

/** @import { ModelIndex } from "viewer/find/model_index" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @typedef {{entry: number, parent: number, level: number, position: number, siblings: number}} Row */

const ROW_PX = 24;
const PAGE_ROWS = 20;

export class Outline {
  #list = new VirtualList({
    role: "tree",
    "aria-label": "Outline",
    tabindex: 0,
    onkeydown: (/** @type {KeyboardEvent} */ event) => this.#press(event),
  });
  #message = h("div", { class: "find-message" }, "Reading the model…");
  element = h(
    "section",
    { class: "find-pane", hidden: true },
    h("h2", null, "Outline"),
    this.#message,
    this.#list.element,
  );
  /** @type {ModelIndex | undefined} */
  #index;
  /** @type {Set<number>} */
  #expanded = new Set();
  /** @type {Map<number, number[]>} */
  #children = new Map();
  /** @type {Row[]} */
  #rows = [];
  /** The entry that has the keyboard focus. */
  #active = -1;
  #page;

  /** @param {ModelPage} page */
  constructor(page) {
    this.#page = page;
    page.store.subscribe((state, before) => {
      if (state.selection !== before.selection || state.outline !== before.outline) this.#follow();
    });
    this.#follow();
  }

  /** @param {ModelIndex} index */
  use(index) {
    this.#index = index;
    this.#message.hidden = true;
    this.#children.clear();
    this.#rows = [];
    this.#follow();
  }

  /** @param {string} message */
  fail(message) {
    this.#message.textContent = message;
  }

  toggle() {
    const { store, stage } = this.#page;
    store.replace({ outline: store.state.outline ? "" : "open" });
    (store.state.outline ? this.#list.element : stage.canvas).focus();
  }

  #follow() {
    const index = this.#index;
    const { outline, selection } = this.#page.store.state;
    this.element.hidden = !outline;
    if (!outline || !index) return;
    let entry = selection ? index.find(selection) : -1;
    while (entry > 0 && !isListed(index, entry)) entry = index.standIns[entry];
    const known = this.#expanded.size;
    for (let outer = entry; outer > 0; outer = index.parents[outer]) this.#expanded.add(index.parents[outer]);
    if (!this.#rows.length || this.#expanded.size > known) this.#relist();
    this.#moveTo(entry > 0 ? entry : Math.max(this.#active, this.#rows[0]?.entry ?? -1));
  }

  /**
   * Lists an entry's rows. The main graph and function bodies have no row, so their contents replace them.
   * @param {number} entry @returns {number[]}
   */
  #childrenOf(entry) {
    const index = this.#index;
    if (!index) return [];
    const children =
      this.#children.get(entry) ??
      index.childrenOf(entry).flatMap((child) => {
        if (child === 0 || index.kinds[child] === KIND.body) return this.#childrenOf(child);
        return isListed(index, child) ? child : [];
      });
    this.#children.set(entry, children);
    return children;
  }

  #relist() {
    this.#rows = [];
    /** @param {number} parent @param {number} level */
    const add = (parent, level) => {
      const children = this.#childrenOf(parent);
      for (const [at, entry] of children.entries()) {
        this.#rows.push({ entry, parent, level, position: at + 1, siblings: children.length });
        if (this.#expanded.has(entry)) add(entry, level + 1);
      }
    };
    add(-1, 1);
  }

  /** @param {number} entry */
  #moveTo(entry) {
    const index = this.#index;
    const at = this.#rows.findIndex((row) => row.entry === entry);
    if (!index || at < 0) return;
    this.#active = entry;
    const render = (/** @type {number} */ row) => this.#render(index, this.#rows[row]);
    this.#list.show({ count: this.#rows.length, top: (row) => row * ROW_PX, render }, at);
    this.#list.reveal(at);
    this.#list.element.setAttribute("aria-activedescendant", `outline-${entry}`);
  }

  /** @param {number} entry @param {boolean} open */
  #expand(entry, open) {
    this.#expanded[open ? "add" : "delete"](entry);
    this.#relist();
    this.#moveTo(entry);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const rows = this.#rows;
    const at = rows.findIndex((row) => row.entry === this.#active);
    if (at < 0 || event.ctrlKey || event.metaKey || event.altKey) return;
    const { entry, parent } = rows[at];
    const isBranch = this.#childrenOf(entry).length > 0;
    const isOpen = isBranch && this.#expanded.has(entry);
    const by = (/** @type {number} */ step) =>
      this.#moveTo(rows[Math.max(0, Math.min(at + step, rows.length - 1))].entry);
    const choose = () => this.#page.goTo(this.#index?.keys[entry] ?? "");
    /** @type {Record<string, () => unknown>} */
    const actions = {
      ArrowDown: () => by(1),
      ArrowUp: () => by(-1),
      PageDown: () => by(PAGE_ROWS),
      PageUp: () => by(-PAGE_ROWS),
      Home: () => by(-rows.length),
      End: () => by(rows.length),
      ArrowRight: () => (isOpen ? by(1) : isBranch && this.#expand(entry, true)),
      ArrowLeft: () => (isOpen ? this.#expand(entry, false) : this.#moveTo(parent)),
      Enter: choose,
      " ": choose,
    };
    if (!actions[event.key]) return;
    event.preventDefault();
    actions[event.key]();
  }

  /** @param {ModelIndex} index @param {Row} row */
  #render(index, { entry, level, position, siblings }) {
    const isBranch = this.#childrenOf(entry).length > 0;
    const isOpen = this.#expanded.has(entry);
    const label = index.labelOf(entry);
    const { note = "" } = index.factsOf(entry);
    const tag = index.kinds[entry] === KIND.run ? `×${this.#childrenOf(entry).length}` : note;
    /** @param {MouseEvent} event */
    const flip = (event) => {
      event.stopPropagation();
      if (isBranch) this.#expand(entry, !isOpen);
    };
    return h(
      "div",
      {
        id: `outline-${entry}`,
        class: entry === this.#active ? "outline-row is-active" : "outline-row",
        style: `--level: ${Math.min(level, 12)}`,
        title: index.names[entry],
        role: "treeitem",
        "aria-level": level,
        "aria-posinset": position,
        "aria-setsize": siblings,
        "aria-expanded": isBranch && String(isOpen),
        "aria-selected": String(index.keys[entry] === this.#page.store.state.selection),
        onclick: (event) => {
          if (event.detail === 2) return flip(event);
          this.#moveTo(entry);
          this.#page.goTo(index.keys[entry]);
        },
      },
      h(
        "span",
        { class: "outline-twist", onclick: flip },
        isBranch && icon(isOpen ? "chevron-down" : "chevron-right"),
      ),
      h("span", { class: "outline-name" }, label),
      " ",
      tag !== label && h("span", { class: "outline-tag" }, tag),
    );
  }
}

/** @param {ModelIndex} index @param {number} entry */
function isListed({ kinds }, entry) {
  return !isValue(kinds[entry]) && kinds[entry] !== KIND.folded && kinds[entry] !== KIND.body;
}
