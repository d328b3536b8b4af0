/** One page of elements, as many as fit. The wheel, the keys and the buttons move it. */

import { visible } from "viewer/inspector/controls";
import { h, iconButton } from "viewer/shell/dom";
import { shade, strength } from "viewer/tensor/colours";

/** @import { GridPage, Overview } from "viewer/tensor/types" */

const HEAD_PX = 26;
const LABEL_PX = 72;
const CHARACTER_PX = 7;
const PADDING_PX = 14;
const MOST = 200;

/** How long the text of an element can be. @param {string} dtype */
function characters(dtype) {
  if (/int[248]$|bool/.test(dtype)) return 5;
  if (/int16/.test(dtype)) return 6;
  if (dtype === "complex128") return 46;
  return /string|complex|float64/.test(dtype) ? 26 : 14;
}

export class Grid {
  #cells = h("div", { class: "tensor-cells", tabindex: 0, "aria-label": "Elements" });
  #pagers = h("footer");
  element = h("div", { class: "tensor-grid" }, this.#cells, this.#pagers);
  /** @type {GridPage | undefined} */
  #page;
  /** @type {number[] | undefined} */
  #range;
  #isReal = false;
  /** The row and column that were requested last. The wheel can make them fractional. */
  #corner = [0, 0];
  #cell;
  #moveTo;
  #ranges = [h("span"), h("span")];

  /**
   * @param {Overview} overview
   * @param {(row: number, column: number) => void} moveTo
   * @param {() => void} resized
   */
  constructor({ dtype, real }, moveTo, resized) {
    this.#moveTo = moveTo;
    this.#cell = { h: real ? 38 : 24, w: characters(real?.dtype ?? dtype) * CHARACTER_PX + PADDING_PX };
    this.#cells.style.setProperty("--row", `${this.#cell.h}px`);
    /** @param {number} down @param {number} across */
    const turn = (down, across) => () => this.#move(down * this.room().rows, across * this.room().columns);
    this.#pagers.append(
      iconButton("arrow-up", "Previous rows", turn(-1, 0)),
      iconButton("arrow-down", "Next rows", turn(1, 0)),
      this.#ranges[0],
      iconButton("arrow-left", "Previous columns", turn(0, -1)),
      iconButton("arrow-right", "Next columns", turn(0, 1)),
      this.#ranges[1],
      h("span", { class: "tensor-legend" }, real && "real above, stored below"),
    );
    /** @type {Record<string, () => void>} */
    const keys = {
      ArrowUp: () => this.#move(-1, 0),
      ArrowDown: () => this.#move(1, 0),
      ArrowLeft: () => this.#move(0, -1),
      ArrowRight: () => this.#move(0, 1),
      PageUp: turn(-1, 0),
      PageDown: turn(1, 0),
      Home: () => this.#move(-Infinity, -Infinity),
      End: () => this.#move(Infinity, Infinity),
    };
    this.#cells.addEventListener("keydown", (event) => event.altKey || keys[event.key]?.());
    this.#cells.addEventListener(
      "wheel",
      ({ deltaX, deltaY, deltaMode, shiftKey }) => {
        const [x, y] = shiftKey ? [deltaX + deltaY, 0] : [deltaX, deltaY];
        this.#move(deltaMode ? y : y / this.#cell.h, deltaMode ? x : x / this.#cell.w);
      },
      { passive: true },
    );
    new ResizeObserver(resized).observe(this.#cells);
  }

  focus() {
    this.#cells.focus();
  }

  /** How many rows and columns fit. */
  room() {
    /** @param {number} count */
    const whole = (count) => Math.max(1, Math.min(MOST, Math.floor(count)));
    return {
      rows: whole((this.#cells.offsetHeight - HEAD_PX) / this.#cell.h),
      columns: whole((this.#cells.offsetWidth - LABEL_PX) / this.#cell.w),
    };
  }

  /** @param {number} row @param {number} column */
  centreOn(row, column) {
    const { rows, columns } = this.room();
    this.#move(row - rows / 2 - this.#corner[0], column - columns / 2 - this.#corner[1]);
  }

  /** @param {number} down @param {number} across */
  #move(down, across) {
    if (!this.#page) return;
    const { total, rows, columns } = this.#page;
    const last = [total[0] - rows.length, total[1] - columns.length];
    this.#corner = [down, across].map((by, axis) =>
      Math.max(0, Math.min(last[axis], this.#corner[axis] + by)),
    );
    this.#moveTo(Math.round(this.#corner[0]), Math.round(this.#corner[1]));
  }

  /** @param {number[] | undefined} range What the cells' colours span. @param {boolean} isReal */
  tint(range, isReal) {
    this.#range = range;
    this.#isReal = isReal;
    if (this.#page) this.show(this.#page);
  }

  /** @param {GridPage} page */
  show(page) {
    this.#page = page;
    const { rows, columns, corner, total } = page;
    this.#corner = corner.map((at, axis) =>
      Math.round(this.#corner[axis]) === at ? this.#corner[axis] : at,
    );
    for (const [axis, { length }] of [rows, columns].entries()) {
      const of = `of ${total[axis].toLocaleString("en")} ${axis ? "column" : "row"}${total[axis] === 1 ? "" : "s"}`;
      const span = [corner[axis], corner[axis] + length - 1].map((at) => at.toLocaleString("en")).join("–");
      this.#ranges[axis].textContent = length < total[axis] ? `${span} ${of}` : of.slice(3);
    }
    this.#pagers.hidden = !rows.length;
    if (!rows.length) return this.#cells.replaceChildren(h("p", { class: "tensor-message" }, "No elements"));
    const head = columns.map((label) => h("th", { scope: "col" }, label));
    const lines = rows.map((label, row) =>
      h(
        "tr",
        null,
        h("th", { scope: "row" }, label),
        columns.map((_, column) => this.#cellOf(page, row * columns.length + column)),
      ),
    );
    const width = `width: min(100%, ${LABEL_PX + columns.length * this.#cell.w * 1.3}px)`;
    this.#cells.replaceChildren(
      h(
        "table",
        { style: width },
        h("thead", null, h("tr", null, h("th", { role: "cell" }), head)),
        h("tbody", null, lines),
      ),
    );
  }

  /** @param {GridPage} page @param {number} at */
  #cellOf({ stored, real }, at) {
    if (at >= stored.length) return h("td");
    const text = real && this.#isReal ? real[at] : stored[at];
    const isString = text.startsWith('"');
    const isBroken = !isString && /NaN|inf/.test(text);
    const number = text === "true" ? 1 : Number(text);
    const tint = this.#range && Number.isFinite(number) && shade(strength(number, this.#range), 0.5);
    const kind = isBroken ? "tensor-broken" : /^(-?0|false|"")$/.test(text) ? "tensor-zero" : null;
    return h(
      "td",
      { class: kind, style: tint && `background: ${tint}` },
      real && h("div", { class: this.#isReal ? null : "tensor-other" }, real[at]),
      h(
        "div",
        {
          class: isString ? "tensor-string" : real && this.#isReal && "tensor-other",
          title: isString && text,
        },
        visible(stored[at]),
      ),
    );
  }
}
