/** The Run tab: choose the inputs, run the model, and see what each value turned out to be. */

import { BackendError } from "viewer/backend/interface";
import { precisionButton } from "viewer/precision/entry";
import { bodiesItem } from "viewer/run/bodies";
import { inputControls, inputsOf } from "viewer/run/inputs";
import { colourButton, withLayers } from "viewer/run/layers";
import { markRun, showShapes, unmarkRun } from "viewer/run/marks";
import { optionsRow } from "viewer/run/options";
import { taskProgress } from "viewer/run/progress";
import { rememberedRun, rememberRun } from "viewer/run/remembered";
import { runtimeControls } from "viewer/run/runtimes";
import { summaryOf, troublesOf } from "viewer/run/summary";
import { valuesTable } from "viewer/run/values";
import { h, icon, isSecondClick } from "viewer/shell/dom";
import { messageOf, showError } from "viewer/shell/notices";
import { exactText, listText } from "viewer/text/figures";

/** @import { Report } from "viewer/run/types" */
/** @import { ModelPage } from "viewer/shell/model_page" */

const ONE = "Run the model to see every real shape and value, the first NaN, or the node that fails.";
const TWO = "Run both models on the same inputs to compare their outputs, and see where they first diverge.";
const INPUTS =
  "Drop .npy, .npz, tensor .pb, CSV, image or WAV files for its inputs, a folder of samples, or an .npz of values to compare with. Other inputs are generated, at the current sizes.";

/** @param {HTMLElement} element @param {ModelPage} page */
export async function mountTab(element, page) {
  await Promise.all([page.addStyle("findings"), page.addStyle("run")]);
  const tab = new RunTab(page);
  element.append(tab.element);
  return tab;
}

/** Its element's `data-run` is "none", "running", "done" or "error". */
class RunTab {
  /** @type {AbortController | undefined} */
  #running;
  #hasRun = false;
  /** @type {Record<string, number>} The iteration that the user chose for this run, by the loop's key. */
  #iterations = {};
  #button = h("button", {
    class: "button primary",
    onclick: (event) => isSecondClick(event) && event.preventDefault(),
  });
  #status = h("span", { class: "run-status", role: "status" });
  #colour = h("span", { class: "run-inputs" });
  #notice = h("div", { class: "run-notice" });
  #summary = h("section", { class: "run-summary", "aria-label": "What the run found" });
  #controls;
  #runtimes;
  #options;
  #table;
  #page;

  /** @param {ModelPage} page */
  constructor(page) {
    this.#page = page;
    this.#controls = inputControls(page);
    this.#runtimes = runtimeControls(page, () => {
      this.#countOptions();
      if (this.#hasRun || this.#running) this.#close("The runtime has changed. Run it again.");
    });
    this.#table = withLayers(page, valuesTable(page));
    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      // The results need the room. A field in the row would take the focus with it.
      if (this.#options.element.contains(document.activeElement)) this.#button.focus();
      this.#options.show(false);
      if (this.#running) this.#running.abort();
      else this.#run();
    };
    this.#options = optionsRow(this.#runtimes.element, this.#controls.fields, this.#colour);
    if (!page.isComparison && page.can.profile)
      this.#options.element.append(precisionButton(page, () => this.element));
    this.#countOptions();
    const bar = h(
      "form",
      { class: "run-bar", onsubmit },
      this.#button,
      this.#controls.element,
      this.#status,
      this.#options.button,
      this.#options.element,
    );
    this.element = h("div", { class: "run" }, bar, this.#notice, this.#summary, this.#table.element);
    this.#invite();
    // At that point the graph no longer shows the run's shapes.
    page.events.addEventListener("shapes", () => {
      if (!this.#hasRun && !this.#running) return void this.#restore();
      this.#stop();
      this.#hasRun = false;
      unmarkRun(page);
      this.#invite("The sizes or the file have changed. Run it again.");
    });
    page.events.addEventListener("inputs", () => {
      this.#countOptions();
      if (this.#hasRun || this.#running) this.#close("The inputs have changed. Run it again.");
    });
    // Refined shapes that arrive later would replace those of the run.
    if (["refined", "failed"].includes(document.body.dataset.shapes ?? "")) this.#restore();
  }

  refresh() {
    return this.#controls.refresh();
  }

  #countOptions() {
    const { seed, values } = inputsOf(this.#page);
    this.#options.setCount(this.#runtimes.changed() + (Number(seed) ? 1 : 0) + (values?.length ? 1 : 0));
  }

  /** Shows the run from before the page was reloaded, if the server still has it and the file is the same. */
  async #restore() {
    const page = this.#page;
    const last = rememberedRun(page);
    if (!last) return;
    const running = new AbortController();
    this.#running = running;
    this.#say("running", h("p", null, "Opening the last run"));
    try {
      const report = await page.backend.taskResult?.(last.id);
      if (running.signal.aborted) throw new Error("Cancelled");
      this.#hasRun = true;
      await markRun(page, last.id, report, () => this.#close());
      if (this.#running !== running) return unmarkRun(page);
      this.#runtimes.restore(last.params ?? {}).then(() => this.#countOptions());
      this.#show(last.id, report);
      const files = listText(last.files, 3);
      if (files)
        this.#status.prepend(`To run on ${files} again, add ${last.files[1] ? "them" : "it"} again. `);
    } catch {
      if (this.#running === running) this.#close();
    } finally {
      if (this.#running === running) this.#running = undefined;
    }
  }

  #stop() {
    this.#running?.abort();
    this.#running = undefined;
    rememberRun(this.#page, null);
  }

  /** @param {Record<string, number>} iterations */
  async #run(iterations = {}) {
    this.#iterations = iterations;
    const page = this.#page;
    const running = new AbortController();
    this.#running = running;
    const { elements, onProgress } = taskProgress("Progress of the run");
    this.#say("running", ...elements);
    try {
      await this.#putAway();
      if (!page.backend.runTask) return;
      rememberRun(page, null);
      const { seed, files, values } = inputsOf(page);
      const { dims, shapes, inputValues } = page.store.state;
      const sizes = { dims, shapes, inputValues };
      const params = this.#runtimes.params();
      const task = { params, iterations, seed, files, values, sizes, onProgress, signal: running.signal };
      const { id, result } = await page.backend.runTask("runs", task);
      if (this.#running !== running) return;
      onProgress(1, "Drawing its shapes");
      this.#hasRun = true;
      await markRun(page, id, result, () => this.#close());
      if (this.#running !== running) return unmarkRun(page);
      this.#show(id, result);
      if (!Object.keys(iterations).length) this.#goToTrouble(result);
      rememberRun(page, { id, params, sizes, seed, files: files.map(({ file }) => file.name) });
    } catch (error) {
      if (this.#running !== running) return;
      await this.#putAway().catch(() => {});
      if (error instanceof BackendError && error.code === "cancelled") this.#invite("The run was cancelled.");
      else this.#say("error", icon("warning"), h("p", { role: "alert" }, messageOf(error)));
    } finally {
      if (this.#running === running) this.#running = undefined;
    }
  }

  /** @param {string} id @param {Report} report */
  #show(id, report) {
    const page = this.#page;
    const comparison = report.comparison;
    this.#say("done");
    this.#status.append(
      `Ran ${exactText(report.nodes_run)} of ${exactText(report.nodes)} nodes in ${report.runtime}`,
      report.old && report.old.runtime !== report.runtime ? `, against ${report.old.runtime}` : "",
    );
    this.#status.title = this.#status.textContent ?? "";
    this.#colour.append(colourButton(page, comparison));
    const bodies = bodiesItem(report, page, (loop, at) => this.#run({ ...this.#iterations, [loop]: at }));
    this.#summary.replaceChildren(...summaryOf(report, page, id, bodies));
    this.#table.show(id, report);
  }

  /** @param {Report} report */
  #goToTrouble(report) {
    const worst = troublesOf(report).find(({ tone }) => tone !== "note")?.event;
    const key = (worst?.node ?? worst?.value ?? report.comparison?.first_apart?.node)?.key;
    if (key) this.#page.goTo(key);
  }

  /** @param {string} [lead] */
  #close(lead) {
    this.#stop();
    this.#invite(lead);
    this.#putAway().catch((error) => showError("The inferred shapes could not be shown", error));
  }

  async #putAway() {
    if (!this.#hasRun) return;
    await showShapes(this.#page, "");
    this.#hasRun = false;
    unmarkRun(this.#page);
  }

  /** @param {string} [lead] */
  #invite(lead = this.#page.isComparison ? TWO : ONE) {
    this.#say("none", h("p", null, lead), h("p", { class: "run-hint" }, INPUTS));
  }

  /** @param {"none" | "running" | "done" | "error"} state @param {Node[]} notice */
  #say(state, ...notice) {
    this.element.dataset.run = state;
    this.#button.textContent = state === "running" ? "Cancel" : this.#page.isComparison ? "Run both" : "Run";
    this.#button.classList.toggle("primary", state !== "running");
    this.#status.replaceChildren();
    this.#status.title = "";
    this.#colour.replaceChildren();
    this.#notice.replaceChildren(...notice);
  }
}
