/** The Size tab: a treemap of the file's bytes, to zoom into and to follow into the graph. */

import { sizeRows } from "viewer/cost/file_rows";
import { branches, fillOf, tilesOf } from "viewer/cost/treemap";
import { cachedQuery } from "viewer/panel/query_cache";
import { saveCsv } from "viewer/panel/save_csv";
import { h, icon } from "viewer/shell/dom";
import { bytesText, counted, shareText } from "viewer/text/figures";

/** @import { Tile } from "viewer/cost/treemap" */
/** @import { Bytes, Part } from "viewer/cost/types" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @type {Record<string, string>} */
const KINDS = {
  weight: "Weights",
  constant: "Constants",
  attribute: "Attributes",
  structure: "Graph",
  metadata: "Metadata",
};
const HINT =
  "Click a module to zoom in, or a tensor to see it in the graph. Arrows, Enter and Backspace do the same.";

/** @param {HTMLElement} element @param {ModelPage} page */
export async function mountTab(element, page) {
  await page.addStyle("treemap");
  const treemap = new Treemap(page);
  element.append(treemap.element);
  return { refresh: async () => treemap.show(await cachedQuery(page, "bytes")) };
}

class Treemap {
  /** @type {Part[]} The path from the whole file down to the part that is shown. */
  #path = [];
  /** @type {Tile[]} */
  #tiles = [];
  /** @type {Tile | undefined} The tile that has the keyboard focus. */
  #active;
  #notes = "";
  #crumbs = h("nav", { "aria-label": "Zoom" });
  #kinds = h("ul", { "aria-label": "Bytes by kind" });
  #caption = h("p", { class: "treemap-caption" });
  #map;
  #page;

  /** @param {ModelPage} page */
  constructor(page) {
    this.#page = page;
    const tileAt = (/** @type {Event} */ { target }) =>
      this.#tiles.find(({ element }) => target instanceof Node && element.contains(target));
    this.#map = h("div", {
      class: "treemap-map",
      role: "listbox",
      tabindex: 0,
      "aria-label": "Bytes by module and tensor",
      onclick: (event) => this.#choose(tileAt(event)),
      onpointerover: (event) => this.#describe(tileAt(event)),
      onpointerleave: () => this.#describe(this.#active),
      onkeydown: (event) => this.#press(event),
    });
    const save = h("button", { class: "button", onclick: () => this.#save() }, "Save CSV");
    const bar = h("header", null, this.#crumbs, this.#kinds, save);
    this.element = h("div", { class: "treemap" }, bar, this.#map, this.#caption);
    new ResizeObserver(() => this.#draw(this.#active?.path[0])).observe(this.#map);
  }

  /** Shows new data, and stays zoomed in on the same part if that part still exists. @param {Bytes} answer */
  show({ root, by_kind, notes }) {
    const path = [root];
    for (const { name } of this.#path.slice(1)) {
      const child = path.at(-1)?.children?.find((part) => part.name === name && part.children?.length);
      if (!child) break;
      path.push(child);
    }
    const kinds = Object.entries(by_kind).filter(([, bytes]) => bytes > 0);
    this.#kinds.replaceChildren(
      ...kinds
        .sort((one, other) => other[1] - one[1])
        .map(([kind, bytes]) =>
          h(
            "li",
            null,
            h("i", { style: `background: ${fillOf(kind)}` }),
            KINDS[kind] ?? "Other",
            h("small", null, bytesText(bytes)),
          ),
        ),
    );
    this.#notes = notes.join(" ");
    this.#zoom(path);
  }

  #save() {
    const [root] = this.#path;
    if (!root) return;
    const lines = sizeRows(root).map((row) => [row.path, row.name, row.kind, row.bytes, row.detail, row.key]);
    saveCsv(this.#page, [["Path", "Name", "Kind", "Bytes", "Detail", "Key"], ...lines], []);
  }

  /** @param {Part[]} path @param {Part} [active] */
  #zoom(path, active) {
    this.#path = path;
    const { key, bytes } = path[path.length - 1];
    const crumbs = path.map(({ name }, at) => {
      const onclick = () => {
        this.#zoom(path.slice(0, at + 1), path[at + 1]);
        this.#map.focus();
      };
      const isLast = at === path.length - 1;
      return [
        at > 0 && icon("chevron-right"),
        h("button", { class: "crumb", "aria-current": isLast && "true", onclick }, name),
      ];
    });
    const toGraph =
      key && h("button", { class: "button", onclick: () => this.#page.goTo(key) }, "Show in the graph");
    this.#crumbs.replaceChildren(
      ...crumbs.flat().filter((crumb) => crumb !== false),
      h("small", null, bytesText(bytes)),
      toGraph || "",
    );
    this.#draw(active);
  }

  /** @param {Part} [active] */
  #draw(active) {
    const part = this.#path.at(-1);
    const { clientWidth: w, clientHeight: h } = this.#map;
    if (!part || !w || !h) return;
    this.#tiles = tilesOf(part, { x: 0, y: 0, w, h });
    for (const [at, { path, element }] of this.#tiles.entries()) {
      if (path.length > 1) element.ariaHidden = "true";
      else
        Object.assign(element, {
          id: `tile-${at}`,
          role: "option",
          ariaLabel: `${path[0].name} ${bytesText(path[0].bytes)}`,
        });
    }
    this.#map.replaceChildren(...this.#tiles.map(({ element }) => element));
    const isActive = (/** @type {Tile} */ { path: [own] }) =>
      own === active || (own.kind === "rest" && active?.kind === "rest");
    this.#activate(this.#tiles.find(isActive));
  }

  /** @param {Tile | undefined} tile */
  #activate(tile) {
    this.#active?.element.removeAttribute("aria-selected");
    this.#active = tile;
    tile?.element.setAttribute("aria-selected", "true");
    this.#map.setAttribute("aria-activedescendant", tile?.element.id ?? "");
    this.#describe(tile);
  }

  /** @param {Tile | undefined} tile */
  #describe(tile) {
    const part = tile?.path.at(-1);
    this.#caption.title = this.#notes;
    if (!tile || !part) return this.#caption.replaceChildren(h("span", null, this.#notes || HINT));
    const { bytes, detail } = part;
    const size = `${bytesText(bytes)} · ${shareText(bytes, this.#path[0].bytes)}`;
    this.#caption.replaceChildren(
      h("strong", { title: counted(bytes, "byte") }, size),
      h("code", null, tile.path.map(({ name }) => name).join(" › ")),
      h("span", null, detail),
    );
  }

  /** @param {Tile | undefined} tile @param {boolean} [toGraph] */
  #choose(tile, toGraph) {
    const part = tile?.path.at(-1);
    if (!tile || !part) return;
    if (branches(part) && !toGraph) return this.#zoom([...this.#path, ...tile.path]);
    this.#activate(tile);
    const key = [...this.#path, ...tile.path].findLast((outer) => outer.key)?.key;
    if (key) this.#page.goTo(key);
  }

  /** Handles a key. The arrow keys step through the outermost tiles by size. @param {KeyboardEvent} event */
  #press(event) {
    const outer = this.#tiles.filter(({ path }) => path.length === 1);
    const at = outer.findIndex(({ path }) => path[0] === this.#active?.path[0]);
    const [next, previous] = [Math.min(at + 1, outer.length - 1), Math.max(at - 1, 0)];
    const steps = {
      ArrowRight: next,
      ArrowDown: next,
      ArrowLeft: previous,
      ArrowUp: previous,
      Home: 0,
      End: -1,
    };
    const to = Reflect.get(steps, event.key);
    if (to !== undefined) this.#activate(outer.at(to));
    else if (event.key === "Enter") {
      this.#choose(this.#active, event.shiftKey);
      if (!this.#active) this.#activate(this.#tiles[0]);
    } else if (event.key !== "Backspace") return;
    else if (this.#path.length > 1) this.#zoom(this.#path.slice(0, -1), this.#path.at(-1));
    event.preventDefault();
  }
}
