/** Shows a run's value as tiles, as a mask over the input image or as audio, in place of the grid. */

import { h, iconButton } from "viewer/shell/dom";
import { messageOf } from "viewer/shell/notices";
import { player } from "viewer/tensor/audio";
import { CLASS_COLOURS, canvasOf, RAMP } from "viewer/tensor/bitmaps";

/** @import { Mask, Offered, TensorQuery, Tiles } from "viewer/tensor/types" */

const TITLES = { numbers: "Numbers", tiles: "Tiles", mask: "Mask", audio: "Audio" };

export class MediaViews {
  element = h("div", { class: "tensor-media", hidden: true });
  /** @type {keyof typeof TITLES} */
  #view = "numbers";
  #channel = -1;
  #opacity = "0.55";
  #requests = 0;
  #offered;
  #grid;
  #ask;

  /**
   * @param {Offered} offered
   * @param {HTMLElement} grid
   * @param {(query: TensorQuery, isCurrent: () => boolean) => Promise<any>} ask
   */
  constructor(offered, grid, ask) {
    this.#offered = { ...offered };
    this.#grid = grid;
    this.#ask = ask;
    const buttons = /** @type {const} */ (["numbers", ...offered.views]).map((view) => {
      const button = h("button", { type: "button" }, TITLES[view]);
      button.ariaPressed = String(view === this.#view);
      button.onclick = () => {
        for (const each of buttons) each.ariaPressed = String(each === button);
        this.#view = view;
        this.element.replaceChildren();
        this.#go(-1);
      };
      return button;
    });
    this.choice = h("div", { class: "tensor-choice", role: "group", "aria-label": "Show as" }, buttons);
  }

  async refresh() {
    const [request, part] = [++this.#requests, this.#view];
    this.element.hidden = part === "numbers";
    this.#grid.classList.toggle("tensor-covered", part !== "numbers");
    if (part === "numbers") return;
    try {
      const asked = { part, channel: this.#channel, channels_last: this.#offered.last };
      const found = await this.#ask(asked, () => request === this.#requests);
      if (!found) return;
      const focused = this.element.querySelector(":focus")?.ariaLabel;
      if (part === "audio") this.element.replaceChildren(...player(found, this.#offered));
      else this.element.replaceChildren(...(part === "tiles" ? this.#tiles(found) : this.#mask(found)));
      if (focused)
        /** @type {HTMLElement} */ (this.element.querySelector(`[aria-label="${focused}"]`))?.focus();
    } catch (error) {
      this.#channel = -1;
      const text = h("p", { role: "alert" }, messageOf(error));
      this.element.replaceChildren(h("div", { class: "tensor-message" }, text));
    }
  }

  /** @param {number} channel */
  #go(channel) {
    this.#channel = channel;
    void this.refresh();
  }

  /** @param {Tiles} found */
  #tiles({ tiles, first, total, page }) {
    const figures = tiles.map((tile) =>
      h(
        "figure",
        { title: tile.range },
        canvasOf(tile, RAMP, `Map ${tile.label}: ${tile.range}`),
        h("figcaption", null, tile.label),
      ),
    );
    const layout = h(
      "select",
      { "aria-label": "Layout" },
      ["NCHW", "NHWC"].map((name, at) => h("option", { selected: this.#offered.last === at > 0 }, name)),
    );
    layout.onchange = () => {
      this.#offered.last = layout.selectedIndex > 0;
      this.#go(0);
    };
    const { step } = tiles[0];
    const scale = `Each map has its own scale, from dark to light${step > 1 ? `; sampled 1 in ${step}` : ""}`;
    const columns = Math.ceil(Math.sqrt(tiles.length * 1.5));
    const style = `grid-template-columns: repeat(${tiles.length > 1 ? columns : 1}, minmax(0, 560px))`;
    return [
      h("div", { class: "tensor-tiles", style, tabindex: 0, role: "group", "aria-label": "Maps" }, figures),
      h(
        "footer",
        null,
        total > page && [
          iconButton("chevron-left", "Previous maps", () => this.#go(Math.max(0, first - page))),
          iconButton("chevron-right", "Next maps", () => first + page < total && this.#go(first + page)),
        ],
        h("span", null, `Maps ${first}–${first + tiles.length - 1} of ${total}`),
        layout,
        h("span", { class: "tensor-legend" }, scale),
      ),
    ];
  }

  /** @param {Mask} found */
  #mask(found) {
    const { picture, channels, classes } = found;
    const over = canvasOf(found, found.range ? RAMP : CLASS_COLOURS, "Mask");
    const slider = h("input", { type: "range", min: 0, max: 1, step: 0.05, "aria-label": "Opacity" });
    slider.value = over.style.opacity = this.#opacity;
    slider.oninput = () => {
      over.style.opacity = this.#opacity = slider.value;
    };
    const channel = h(
      "select",
      { "aria-label": "Channel" },
      h("option", null, "Largest channel"),
      Array.from({ length: channels }, (_, at) =>
        h("option", { selected: at === this.#channel }, `Channel ${at}`),
      ),
    );
    channel.onchange = () => this.#go(channel.selectedIndex - 1);
    const legend = classes.map(({ name, share }, at) =>
      h(
        "li",
        null,
        h("i", { style: `background: rgb(${CLASS_COLOURS[at]})` }),
        h("code", null, name),
        share < 0.001 ? "under 0.1%" : `${(100 * share).toFixed(1)}%`,
      ),
    );
    const style = `--ratio: ${picture.width / picture.height}`;
    return [
      h(
        "div",
        { class: "tensor-mask" },
        h("div", { style }, canvasOf(picture, null, "The input image"), over),
      ),
      h("ul", { class: "tensor-classes", "aria-label": "Classes" }, legend),
      h(
        "footer",
        null,
        channels > 1 && channel,
        h("label", null, "Opacity", slider),
        h("span", { class: "tensor-legend" }, found.range && `From dark to light: ${found.range}`),
      ),
    ];
  }
}
