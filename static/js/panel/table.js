/**
 * A table of any length that can be sorted, filtered and saved as CSV. A click on a row goes to the graph.
 */

import { clamp } from "viewer/canvas/camera";
import { VirtualList } from "viewer/find/virtual_list";
import { saveCsv } from "viewer/panel/save_csv";
import { h, icon } from "viewer/shell/dom";
import { showError } from "viewer/shell/notices";
import { counted, exactText } from "viewer/text/figures";
import { columnsIn, Siblings } from "viewer/text/siblings";

/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string | number | null} value
 *   Returns the value for sorting and for CSV. Null means unknown.
 * @property {(value: any, row: Row) => string} [format] Formats a known value for display.
 * @property {boolean} [numeric] Aligns the column right, and sorts the largest value first.
 * @property {boolean} [path] The values are names. A long one loses what it shares with the others.
 * @property {boolean} [csvOnly]
 * @property {string} [unit] Follows the title in the CSV file.
 * @property {string} [width] A CSS grid track.
 */

/**
 * @template Row
 * @typedef {object} Options
 * @property {string} noun The word for one row, such as "node".
 * @property {Column<Row>[]} columns
 * @property {(row: Row) => string | null} keyOf Returns the key that a click on the row selects, if any.
 * @property {string} [sortBy] The title of a column. Otherwise rows stay in their order.
 * @property {string} [subject] Goes into the CSV file's name, where a tab has several tables with one noun.
 * @property {() => Promise<Row | null>} [lastRow]
 *   Prepares the CSV file, and returns the row that makes an unfiltered file add up to the model's totals.
 */

const ROW_PX = 24;
const PAGE_ROWS = 10;
const CELL_PADDING_PX = 16;
const collator = new Intl.Collator("en", { numeric: true });
let tables = 0;

/** @template Row */
export class Table {
  /** @type {Row[]} */
  #rows = [];
  /** @type {Row[]} */
  #sorted = [];
  /** @type {Row[]} The rows that pass the filter, in sorted order. */
  #shown = [];
  /** @type {Map<Row, string>} */
  #words = new Map();
  /** @type {{column: Column<Row>, sign: number} | undefined} */
  #order;
  /** @type {Map<Column<Row>, Siblings>} */
  #siblings = new Map();
  /** @type {number[]} The characters that fit in each column, once the table is shown. */
  #rooms = [];
  #active = -1;
  #id = `table-${++tables}`;
  #count = h("span", { class: "table-count", role: "status" });
  #note = h("span", { class: "table-note" });
  #empty = h("p", { class: "table-empty" });
  #filter;
  #columns;
  #heads;
  #list;
  #grid;
  #page;
  #options;

  /** @param {ModelPage} page @param {Options<Row>} options */
  constructor(page, options) {
    this.#page = page;
    this.#options = options;
    this.#columns = options.columns.filter(({ csvOnly }) => !csvOnly);
    const [columns, { noun, sortBy }] = [this.#columns, options];
    const first = columns.find(({ title }) => title === sortBy);
    this.#order = first && { column: first, sign: first.numeric ? -1 : 1 };
    const label = `Filter the ${noun}s`;
    const oninput = () => this.#refilter();
    this.#filter = h("input", { type: "search", placeholder: label, "aria-label": label, oninput });
    this.#heads = columns.map((column) =>
      h(
        "div",
        { role: "columnheader", class: column.numeric && "numeric" },
        h("button", { onclick: () => this.#sortBy(column) }, column.title, icon("arrow-down")),
      ),
    );
    this.#list = new VirtualList({ role: "rowgroup", tabindex: -1 });
    const onkeydown = (/** @type {KeyboardEvent} */ event) => this.#press(event);
    this.#grid = h(
      "div",
      { class: "table-grid", role: "grid", tabindex: 0, "aria-label": `${noun}s`, onkeydown },
      h("div", { class: "table-row table-head", role: "row" }, this.#heads),
      this.#list.element,
    );
    const resizes = new ResizeObserver(() => this.#measure());
    for (const [at, { path }] of columns.entries()) if (path) resizes.observe(this.#heads[at]);
    const tracks = columns.map(({ width, numeric }) => width ?? (numeric ? "96px" : "minmax(90px, 1fr)"));
    this.#grid.style.setProperty("--tracks", tracks.join(" "));
    const save = h("button", { class: "button", onclick: () => this.#save() }, "Save CSV");
    /** Callers may add their own controls to this bar. */
    this.bar = h("div", { class: "table-bar" }, this.#filter, this.#count, this.#note, save);
    const scroller = h("div", { class: "table-scroller" }, this.#grid, this.#empty);
    this.element = h("div", { class: "table" }, this.bar, scroller);
  }

  /** @param {Row[]} rows @param {string} [note] */
  show(rows, note = "") {
    this.#note.textContent = this.#note.title = note;
    this.#rows = rows;
    this.#words.clear();
    for (const column of this.#columns.filter(({ path }) => path))
      this.#siblings.set(column, new Siblings(() => rows.map((row) => `${column.value(row)}`)));
    this.#resort();
  }

  #measure() {
    const rooms = this.#heads.map(({ clientWidth }) => columnsIn(clientWidth - CELL_PADDING_PX));
    const hasChanged = this.#columns.some(
      ({ path }, at) => path && rooms[at] > 0 && rooms[at] !== this.#rooms[at],
    );
    if (!hasChanged) return;
    this.#rooms = rooms;
    this.#activate(this.#active);
  }

  /** Sorts by a column. A third click restores the original order. @param {Column<Row>} column */
  #sortBy(column) {
    const first = column.numeric ? -1 : 1;
    if (this.#order?.column !== column) this.#order = { column, sign: first };
    else this.#order = this.#order.sign === first ? { column, sign: -first } : undefined;
    this.#resort();
  }

  #resort() {
    const order = this.#order;
    for (const [at, head] of this.#heads.entries()) {
      const isSorted = order?.column === this.#columns[at];
      head.ariaSort = isSorted ? (order.sign > 0 ? "ascending" : "descending") : null;
    }
    this.#sorted = order ? sorted(this.#rows, order.column, order.sign) : this.#rows;
    this.#refilter();
  }

  #refilter() {
    const { noun } = this.#options;
    const words = this.#filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    this.#shown = this.#sorted.filter((row) => words.every((word) => this.#wordsOf(row).includes(word)));
    const [some, all] = [this.#shown.length, counted(this.#rows.length, noun)];
    this.#count.textContent = words.length ? `${exactText(some)} of ${all}` : all;
    this.#grid.ariaRowCount = String(some + 1);
    this.#empty.hidden = some > 0;
    this.#empty.textContent = words.length
      ? `No ${noun} matches. Try fewer words.`
      : `There are no ${noun}s.`;
    this.#activate(-1);
    this.#list.reveal(0);
  }

  /** @param {Row} row */
  #wordsOf(row) {
    let words = this.#words.get(row);
    if (words === undefined) {
      const texts = this.#columns.map(({ numeric, value }) => (numeric ? "" : value(row)));
      words = texts.join("\n").toLowerCase();
      this.#words.set(row, words);
    }
    return words;
  }

  /** @param {number} at */
  #activate(at) {
    this.#active = at;
    const render = (/** @type {number} */ row) => this.#render(row);
    this.#list.show({ count: this.#shown.length, top: (row) => row * ROW_PX, render }, at);
    if (at < 0) this.#grid.removeAttribute("aria-activedescendant");
    else this.#grid.setAttribute("aria-activedescendant", `${this.#id}-${at}`);
  }

  /** @param {number} at */
  #render(at) {
    const row = this.#shown[at];
    const onclick = () => {
      this.#grid.focus();
      this.#activate(at);
      this.#follow(row);
    };
    const place = { id: `${this.#id}-${at}`, "aria-rowindex": at + 2 };
    return h(
      "div",
      { ...place, class: "table-row", role: "row", "aria-selected": String(at === this.#active), onclick },
      this.#columns.map((column, place) =>
        cellOf(column, row, this.#siblings.get(column), this.#rooms[place]),
      ),
    );
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const [at, last] = [this.#active, this.#shown.length - 1];
    if (last < 0 || (event.target instanceof Element && event.target.closest("button"))) return;
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: PAGE_ROWS, PageUp: -PAGE_ROWS, Enter: 0 };
    const step = { ...steps, Home: -Infinity, End: Infinity }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    this.#activate(clamp(at + step, 0, last));
    this.#list.reveal(this.#active);
    if (!step) this.#follow(this.#shown[this.#active]);
  }

  /** @param {Row} row */
  #follow(row) {
    const key = this.#options.keyOf(row);
    if (key !== null) this.#page.goTo(key);
  }

  async #save() {
    const { columns, noun, subject = "", lastRow } = this.#options;
    let last;
    try {
      last = await lastRow?.();
    } catch (error) {
      return showError("The table could not be saved", error);
    }
    const filter = this.#filter.value.trim();
    const rows = last && !filter ? [...this.#shown, last] : this.#shown;
    const lines = rows.map((row) => columns.map(({ value }) => value(row)));
    const titles = columns.map(({ title, unit }) => (unit ? `${title} (${unit})` : title));
    const { dims, shapes, inputValues } = this.#page.store.state;
    const words = [`${noun}s`, subject, ...dims, ...shapes, ...inputValues, filter && `only ${filter}`];
    saveCsv(this.#page, [titles, ...lines], words);
  }
}

/**
 * Sorts the rows. Unknown values come last in both directions.
 * @template Row @param {Row[]} rows @param {Column<Row>} column @param {number} sign
 */
function sorted(rows, { value, numeric }, sign) {
  const valued = rows.map((row) => ({ row, by: /** @type {any} */ (value(row)) }));
  valued.sort(({ by: one }, { by: other }) => {
    if (one === null || other === null) return Number(one === null) - Number(other === null);
    return one === other ? 0 : sign * (numeric ? one - other : collator.compare(one, other));
  });
  return valued.map(({ row }) => row);
}

/** @template Row @param {Column<Row>} column @param {Row} row @param {Siblings} [siblings] @param {number} [room] */
function cellOf({ value: read, format, numeric, path }, row, siblings, room = Infinity) {
  const value = read(row);
  const plain = typeof value === "number" ? exactText(value) : (value ?? "Unknown");
  const text = value === null ? "?" : (format?.(value, row) ?? plain);
  const classes = [numeric && "numeric", path && "path", !value && "quiet"].filter(Boolean).join(" ");
  return h(
    "div",
    { role: "gridcell", class: classes, title: plain },
    siblings ? h("bdi", null, siblings.shorten(text, room)) : text,
  );
}
