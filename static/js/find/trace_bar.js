/** The bar that starts a trace from the selection, and says what is traced. */

import { cutTraceButton } from "viewer/edit/cut";
import { isNode } from "viewer/find/model_index";
import { traced } from "viewer/find/trace";
import { h, icon, iconButton } from "viewer/shell/dom";
import { coveredAreas, float, overlaps } from "viewer/shell/floating";
import { selectedArea } from "viewer/shell/free_area";
import { counted } from "viewer/text/figures";

/** @import { ModelIndex } from "viewer/find/model_index" */
/** @import { Trace } from "viewer/find/trace" */
/** @import { ModelPage } from "viewer/shell/model_page" */

export class TraceBar {
  /** @type {Trace | null} */
  trace = null;
  /** @type {ModelIndex | undefined} */
  #index;
  #nodeCount = 0;
  /** The first end of the paths, while the other is being chosen. */
  #from = "";
  #up = this.#button("arrow-up", "Upstream", "All that the selection depends on (U)", () => this.start("up"));
  #down = this.#button("arrow-down", "Downstream", "All that depends on the selection (D)", () =>
    this.start("down"),
  );
  #between = this.#button("route", "Paths to…", "The paths to what you select next (B)", () => this.choose());
  #only = this.#button("fit", "Only this", "Draw nothing but the trace (X)", () => this.isolate());
  #status = h("span", { role: "status" });
  #summary = h(
    "div",
    { class: "trace-summary" },
    this.#status,
    this.#only,
    iconButton("close", "End the trace (Esc)", () => this.end()),
  );
  #starters = h("div", null, this.#up, this.#down, this.#between);
  element = h(
    "div",
    { id: "trace-bar", role: "group", "aria-label": "Trace" },
    this.#summary,
    this.#starters,
  );
  #cut;
  #page;
  #changed;

  /** @param {ModelPage} page @param {() => void} changed */
  constructor(page, changed) {
    this.#page = page;
    this.#changed = changed;
    this.#cut = cutTraceButton(page, () => this.asked);
    if (this.#cut) this.#only.after(this.#cut);
    page.store.subscribe((state, before) => {
      if (String([state.trace, state.only]) !== String([before.trace, before.only])) this.#retrace();
      else if (state.selection === before.selection) return;
      // This is deferred, because the code that made the selection may still have more state to set.
      if (this.#from) queueMicrotask(() => this.#finishChoosing());
      this.#show();
    });
    this.#show();
  }

  /** Returns the trace in the view state. A link may give it in the `only` field alone. */
  get asked() {
    const { trace, only } = this.#page.store.state;
    return trace.length ? trace : only;
  }

  /** @param {ModelIndex} index */
  use(index) {
    this.#index = index;
    this.#retrace();
    this.#show();
  }

  /** Starts a trace, or ends it if the same trace is already shown. @param {"up" | "down"} way */
  start(way) {
    const { selection } = this.#page.store.state;
    if (!selection) return false;
    this.#from = "";
    return this.#set(String(this.asked) === String([way, selection]) ? [] : [way, selection]);
  }

  choose() {
    this.#from = this.#from ? "" : this.#page.store.state.selection;
    this.#show();
  }

  isolate() {
    if (!this.asked.length || !this.#page.can.layOut) return false;
    return this.#set(this.asked, !this.#page.store.state.only.length);
  }

  /** Ends the trace. Returns false if there is no trace. */
  end() {
    if (this.#from) return this.choose();
    return this.asked.length > 0 && this.#set([]);
  }

  #finishChoosing() {
    const [from, { selection }] = [this.#from, this.#page.store.state];
    if (!from || !selection || selection === from) return;
    this.#from = "";
    this.#set(["between", from, selection]);
    this.#show();
  }

  /** @param {readonly string[]} trace @param {boolean} [alone] */
  #set(trace, alone = this.#page.store.state.only.length > 0 && this.#page.can.layOut) {
    const { store } = this.#page;
    const only = alone ? trace : [];
    if (String(only) === String(store.state.only)) return store.push({ trace });
    store.push({ trace, only, camera: null });
    // Going to a part outside the trace would show the whole graph again.
    const { selection } = store.state;
    const isDrawn =
      !only.length || (only.includes(selection) && (only[0] === "up" || !/(^|>)v:/.test(selection)));
    if (selection && isDrawn) this.#page.goTo(selection, "replace");
  }

  #retrace() {
    const index = this.#index;
    this.trace = index && this.asked.length ? traced(index, this.asked) : null;
    const passed = this.trace?.passed ?? new Uint8Array();
    this.#nodeCount = passed.reduce(
      (sum, on, entry) => sum + Number(on && index && isNode(index.kinds[entry])),
      0,
    );
    this.#changed();
  }

  #show() {
    const { selection, only, root } = this.#page.store.state;
    const [way, key] = this.asked;
    this.#starters.hidden = !selection || selection === root;
    this.#summary.hidden = !way && !this.#from;
    this.element.hidden = this.#starters.hidden && this.#summary.hidden;
    this.#up.ariaPressed = String(way === "up" && key === selection);
    this.#down.ariaPressed = String(way === "down" && key === selection);
    this.#between.ariaPressed = String(this.#from !== "");
    this.#only.ariaPressed = String(only.length > 0);
    this.#only.hidden = !way || this.#from !== "" || !this.#page.can.layOut;
    if (this.#cut) this.#cut.hidden = this.#only.hidden || !this.#nodeCount || !this.trace?.connected;
    this.#status.replaceChildren(...this.#words());
    requestAnimationFrame(() => this.#stepAside());
  }

  /**
   * Moves the bar away from the selected box. The picture must not move, because a second click may follow.
   */
  #stepAside() {
    const { element } = this;
    const selected = selectedArea(this.#page.stage);
    const focused = document.activeElement;
    for (const place of /** @type {const} */ (["bottom-left", "top-left", "bottom-left"])) {
      if (element.parentElement?.dataset.place !== place) float(place, element);
      if (!selected || !coveredAreas("#trace-bar, #legend").some((area) => overlaps(area, selected))) break;
    }
    if (focused instanceof HTMLElement && element.contains(focused)) focused.focus();
  }

  #words() {
    const index = this.#index;
    /** @param {string} key */
    const link = (key) => {
      const entry = index?.find(key) ?? -1;
      const label = index && entry >= 0 ? index.labelOf(entry) : key.slice(2);
      const title = index?.names[entry];
      return h(
        "button",
        { class: "trace-end", type: "button", title, onclick: () => this.#page.goTo(key) },
        label,
      );
    };
    const [way, key, other] = this.asked;
    if (this.#from) return ["Select the other end of the paths from ", link(this.#from)];
    if (!way) return [];
    if (!index) return ["Reading the model…"];
    if (!this.trace) return ["There is nothing to trace from ", link(key)];
    const count = this.#nodeCount;
    const nodes = this.trace.connected ? counted(count, "node") : "No path";
    if (way === "between") return [`${nodes} between `, link(key), " and ", link(other)];
    return [way === "up" ? "Upstream of " : "Downstream of ", link(key), ` · ${nodes}`];
  }

  /** @param {Parameters<typeof icon>[0]} name @param {string} text @param {string} title @param {() => unknown} onclick */
  #button(name, text, title, onclick) {
    return h("button", { class: "trace-button", type: "button", title, onclick }, icon(name), text);
  }
}
