/** A scrolling list of any length. Only the visible rows are in the DOM. */

import { h } from "viewer/shell/dom";

/**
 * @typedef {object} Rows
 * @property {number} count
 * @property {(row: number) => number} top
 *   The row's offset in pixels. For the row `count`, it is the total height.
 * @property {(row: number) => HTMLElement} render
 */

const SPARE_PX = 48;

export class VirtualList {
  /** @type {Rows} */
  #rows = { count: 0, top: () => 0, render: () => h("div") };
  /** The row that a screen reader is on, which must exist even when out of sight. */
  #kept = -1;
  #content = h("div", { class: "long-list-content", role: "presentation" });
  /** @type {Map<number, HTMLElement>} */
  #made = new Map();
  // These values are cached, because reading them from the element would force a layout on each keystroke.
  #height = innerHeight;
  #scrolled = 0;

  /** @param {Record<string, any>} props */
  constructor(props) {
    this.element = h("div", { ...props, class: "long-list" }, this.#content);
    this.element.addEventListener("scroll", () => {
      this.#scrolled = this.element.scrollTop;
      this.#paint();
    });
    new ResizeObserver(([{ contentRect }]) => {
      if (!contentRect.height) return;
      this.#height = contentRect.height;
      // Hiding an element forgets how far it was scrolled.
      this.element.scrollTop = this.#scrolled;
      if (this.#kept >= 0) this.reveal(this.#kept);
      this.#paint();
    }).observe(this.element);
  }

  /** @param {Rows} rows @param {number} kept */
  show(rows, kept) {
    this.#rows = rows;
    this.#kept = kept;
    this.#made.clear();
    const whole = rows.top(rows.count);
    this.#scrolled = Math.max(0, Math.min(this.#scrolled, whole - this.#height));
    this.#content.style.height = `${whole}px`;
    this.#content.replaceChildren();
    this.#paint();
  }

  /**
   * Scrolls to a row. A nearby row comes just into view with some neighbours, and a distant row is centred.
   * @param {number} row
   */
  reveal(row) {
    const { top, count } = this.#rows;
    const [latest, earliest] = [top(row) - SPARE_PX, top(row + 1) + SPARE_PX - this.#height];
    const near = Math.min(Math.max(this.#scrolled, earliest), latest);
    const wanted = Math.abs(near - this.#scrolled) > 2 * SPARE_PX ? (earliest + latest) / 2 : near;
    const to = Math.max(0, Math.min(wanted, top(count) - this.#height));
    if (to === this.#scrolled) return;
    this.element.scrollTop = to;
    this.#scrolled = to;
    this.#paint();
  }

  #paint() {
    const { count, top, render } = this.#rows;
    const wanted = new Set(this.#kept >= 0 && this.#kept < count ? [this.#kept] : []);
    const first = firstAtLeast(count, (row) => top(row + 1), this.#scrolled - SPARE_PX);
    const bottom = this.#scrolled + this.#height + SPARE_PX;
    for (let row = first; row < count && top(row) < bottom; row++) wanted.add(row);
    for (const [row, element] of this.#made) {
      if (wanted.has(row)) continue;
      element.remove();
      this.#made.delete(row);
    }
    /** @type {HTMLElement | null} */
    let after = null;
    for (const row of [...wanted].sort((one, other) => other - one)) {
      let element = this.#made.get(row);
      if (!element) {
        element = render(row);
        element.style.top = `${top(row)}px`;
        this.#made.set(row, this.#content.insertBefore(element, after));
      }
      after = element;
    }
  }
}

/**
 * Returns the first position at which a rising sequence reaches the bound, or else the count.
 * @param {number} count @param {(position: number) => number} at @param {number} bound
 */
export function firstAtLeast(count, at, bound) {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (at(middle) < bound) low = middle + 1;
    else high = middle;
  }
  return low;
}
