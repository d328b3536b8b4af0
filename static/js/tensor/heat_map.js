/** The whole slice in colour, with a frame where the grid's page lies. A click moves the page. */

import { h } from "viewer/shell/dom";
import { colourRange, shade, strength } from "viewer/tensor/colours";

/** @import { GridPage, Heat, Statistics } from "viewer/tensor/types" */

export class HeatMap {
  element = h("section", { class: "tensor-heat" });
  #frame = h("div", { class: "tensor-frame" });
  /** @type {Heat | undefined} */
  #heat;
  /** @type {GridPage | undefined} */
  #page;
  #goTo;

  /** @param {(row: number, column: number) => void} goTo */
  constructor(goTo) {
    this.#goTo = goTo;
  }

  clear() {
    this.#heat = undefined;
    this.element.replaceChildren();
  }

  /** @param {Heat} heat @param {Statistics} found */
  show(heat, found) {
    this.#heat = heat;
    const { width, height, block } = heat;
    const range = colourRange(found);
    const min = range[0] > Number(found.min) ? `≤ ${range[0]}` : found.min;
    const max = range[1] < Number(found.max) ? `≥ ${range[1]}` : found.max;
    const canvas = h("canvas", { width, height, role: "img", "aria-label": "Heat map" });
    canvas.addEventListener("click", ({ offsetX, offsetY }) =>
      this.#goTo(
        (offsetY / canvas.clientHeight) * height * block[0],
        (offsetX / canvas.clientWidth) * width * block[1],
      ),
    );
    const [low, high] = range.map((end) => strength(end, range));
    const middle = `transparent ${(100 * -low) / (high - low || 1)}%`;
    const ramp = h("i", {
      style: `background: linear-gradient(90deg, ${shade(low)}, ${middle}, ${shade(high)})`,
    });
    const peaks = block[0] * block[1] > 1 && `peak of each ${block.join(" × ")} block`;
    this.element.replaceChildren(
      h("h3", null, "Heat map", h("span", null, peaks)),
      h("div", { class: "tensor-map", style: `max-height: ${height * 32}px` }, canvas, this.#frame),
      h("div", { class: "tensor-axis" }, h("span", null, min), ramp, h("span", null, max)),
    );
    if (heat.broken.length) this.element.append(h("p", null, "Solid marks are NaN or infinite."));
    paint(canvas, heat, range);
    if (this.#page) this.frame(this.#page);
  }

  /** @param {GridPage} page */
  frame(page) {
    this.#page = page;
    if (!this.#heat) return;
    const { width, height, block } = this.#heat;
    const [tall, wide] = [height * block[0], width * block[1]];
    this.#frame.hidden = page.rows.length === page.total[0] && page.columns.length === page.total[1];
    Object.assign(this.#frame.style, {
      top: `${(100 * page.corner[0]) / tall}%`,
      left: `${(100 * page.corner[1]) / wide}%`,
      height: `${(100 * page.rows.length) / tall}%`,
      width: `${(100 * page.columns.length) / wide}%`,
    });
  }
}

/** @param {HTMLCanvasElement} canvas @param {Heat} heat @param {number[]} range */
function paint(canvas, { cells, broken, width }, range) {
  const context = canvas.getContext("2d");
  if (!context) return;
  const style = getComputedStyle(canvas);
  const [below, above, mark] = ["--accent", "--outgoing", "--text"].map((name) =>
    style.getPropertyValue(name),
  );
  /** @param {number} at @param {string} colour @param {number} opacity */
  const fill = (at, colour, opacity) => {
    context.fillStyle = colour;
    context.globalAlpha = opacity;
    context.fillRect(at % width, Math.floor(at / width), 1, 1);
  };
  for (const [at, cell] of cells.entries()) {
    const share = cell === null ? 0 : strength(cell, range);
    if (share) fill(at, share < 0 ? below : above, Math.min(1, Math.abs(share)));
  }
  for (const at of broken) fill(at, mark, 1);
}
