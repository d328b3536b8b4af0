/** The Run tab's precision check: which layers float16, int8 or int4 would harm. */

import { BackendError } from "viewer/backend/interface";
import { setOverlay } from "viewer/overlay/overlay";
import { layersTable, overlayOf, summaryOf } from "viewer/precision/report";
import { inputControls, inputsOf } from "viewer/run/inputs";
import { taskProgress } from "viewer/run/progress";
import { h, icon, iconButton, isSecondClick } from "viewer/shell/dom";
import { messageOf } from "viewer/shell/notices";

/** @import { PrecisionReport } from "viewer/precision/types" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @type {Record<string, string>} */
const TOLERANCES = { float16: "0.01", int8: "0.05", int4: "0.1" };
const LEAD = "Find the layers that a lower precision would harm, and a list of those to keep as they are.";
const HINT = "The result depends on the inputs, so add real samples if you can.";

/** Its element's `data-run` is "none", "running", "done" or "error". */
export class PrecisionMode {
  /** @type {AbortController | undefined} */
  #running;
  #button = h("button", {
    class: "button primary",
    onclick: (event) => isSecondClick(event) && event.preventDefault(),
  });
  /** @type {HTMLInputElement} */
  #tolerance = h("input", { type: "number", min: 0, step: "any", required: true, value: TOLERANCES.float16 });
  /** @type {HTMLSelectElement} */
  #to = h(
    "select",
    {
      "aria-label": "Precision",
      onchange: () => this.#tolerance.setAttribute("value", TOLERANCES[this.#to.value]),
    },
    Object.keys(TOLERANCES).map((name) => h("option", null, name)),
  );
  #notice = h("div", { class: "run-notice" });
  #summary = h("section", { class: "run-summary", "aria-label": "What the check found" });
  #table;
  #page;

  /** @param {ModelPage} page @param {() => void} back */
  constructor(page, back) {
    this.#page = page;
    this.#table = layersTable(page);
    this.controls = inputControls(page);
    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      if (this.#running) this.#running.abort();
      else this.#check();
    };
    const leave = () => {
      setOverlay(page, "precision", null);
      back();
    };
    const bar = h(
      "form",
      { class: "run-bar", onsubmit },
      this.#button,
      h("label", { class: "precision-setting" }, "To", this.#to),
      h(
        "label",
        { class: "precision-setting", title: "The outputs' relative error" },
        "Tolerance",
        this.#tolerance,
      ),
      this.controls.element,
      Object.assign(iconButton("close", "Back to the run", leave), { type: "button" }),
    );
    this.element = h(
      "div",
      { class: "run precision" },
      bar,
      this.#notice,
      this.#summary,
      this.#table.element,
    );
    this.#invite(LEAD);
    for (const name of ["reloaded", "edited", "inputs"])
      page.events.addEventListener(name, () => this.#outdate());
    let sizes = JSON.stringify(this.#sizes());
    page.store.subscribe(() => {
      const before = sizes;
      sizes = JSON.stringify(this.#sizes());
      if (sizes !== before) this.#outdate();
    });
  }

  #sizes() {
    const { dims, shapes, inputValues } = this.#page.store.state;
    return { dims, shapes, inputValues };
  }

  #outdate() {
    if (this.element.dataset.run === "none") return;
    this.#running?.abort();
    this.#running = undefined;
    this.#invite("The inputs or the file have changed. Check it again.");
  }

  async #check() {
    const page = this.#page;
    if (!page.backend.runTask) return;
    const running = new AbortController();
    this.#running = running;
    const { elements, onProgress } = taskProgress("Progress of the check");
    this.#say("running", ...elements);
    try {
      const params = { to: this.#to.value, tolerance: this.#tolerance.value };
      const task = { ...inputsOf(page), params, sizes: this.#sizes(), onProgress, signal: running.signal };
      const { result } = await page.backend.runTask("precision", task);
      if (this.#running === running) this.#show(result);
    } catch (error) {
      if (this.#running !== running) return;
      if (error instanceof BackendError && error.code === "cancelled")
        this.#invite("The check was cancelled.");
      else this.#say("error", icon("warning"), h("p", { role: "alert" }, messageOf(error)));
    } finally {
      if (this.#running === running) this.#running = undefined;
    }
  }

  /** @param {PrecisionReport} report */
  #show(report) {
    const page = this.#page;
    const paint = () => setOverlay(page, "precision", overlayOf(report));
    const kept = new Set(report.exclude);
    this.#say("done");
    this.#summary.replaceChildren(...summaryOf(report, page, paint));
    this.#table.show(report.layers.map((layer) => ({ ...layer, isKept: kept.has(layer.name) })));
    if (!this.element.hidden) paint();
  }

  /** @param {string} lead */
  #invite(lead) {
    this.#say("none", h("p", null, lead), h("p", { class: "run-hint" }, HINT));
  }

  /** @param {"none" | "running" | "done" | "error"} state @param {Node[]} notice */
  #say(state, ...notice) {
    setOverlay(this.#page, "precision", null);
    this.element.dataset.run = state;
    this.#button.textContent = state === "running" ? "Cancel" : "Check";
    this.#button.classList.toggle("primary", state !== "running");
    this.#notice.replaceChildren(...notice);
  }
}
