/** The Profile tab: where the time goes, or what a file says of each node. */

import { setOverlay } from "viewer/overlay/overlay";
import { memoryLine } from "viewer/profile/memory";
import { providersDisplay } from "viewer/profile/providers";
import { profileStoreOf, sizesOf } from "viewer/profile/store";
import { timesDisplay } from "viewer/profile/times";
import { valuesDisplay } from "viewer/profile/values";
import { inputControls, inputsOf } from "viewer/run/inputs";
import { h, icon, iconButton } from "viewer/shell/dom";
import { listText } from "viewer/text/figures";

/** @import { Overlay } from "viewer/overlay/overlay" */
/** @import { ProfileStore, Result } from "viewer/profile/store" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * @typedef {object} Display
 * @property {string} figure
 * @property {string} summary The text after the figure.
 * @property {{title: string, table: {element: HTMLElement, bar: HTMLElement}}[]} lists
 * @property {Overlay} overlay
 */

const INVITATION = [
  "Profile here runs the model on the server, on the same inputs as a run.",
  "Or drop in a profile that ONNX Runtime wrote elsewhere. A CSV or JSON file with a number or a label for " +
    "each node name colours the graph in the same way.",
];

/** @param {HTMLElement} element @param {ModelPage} page */
export async function mountTab(element, page) {
  await Promise.all([page.addStyle("profile"), page.addStyle("run")]);
  const tab = new ProfileTab(page, profileStoreOf(page));
  element.append(tab.element);
  return { refresh: () => tab.refresh() };
}

/** @param {string} label @param {() => unknown} onclick */
const button = (label, onclick) => h("button", { class: "button", onclick }, label);

/** A button that opens the browser's file dialog. @param {string} label @param {Record<string, string | boolean>} kind @param {(files: File[]) => void} picked */
function picker(label, kind, picked) {
  const input = h("input", { type: "file", hidden: true, ...kind });
  input.onchange = () => {
    picked([...(input.files ?? [])]);
    input.value = "";
  };
  return [button(label, () => input.click()), input];
}

/** @param {string} label @param {string[][]} options Each a value and its text. @param {string} chosen @param {(value: string) => void} choose */
function chooser(label, options, chosen, choose) {
  const items = options.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  const select = h("select", { "aria-label": label, onchange: (event) => choose(event.target.value) }, items);
  return h("label", null, label, select);
}

/** Offers the runtimes that have a profiler, if there are several. @param {ModelPage} page @param {HTMLInputElement} optimise */
function runtimeChooser(page, optimise) {
  /** @type {{name: string, title: string}[]} */
  let runtimes = [];
  /** @type {HTMLSelectElement} */
  const element = h("select", { "aria-label": "Runtime", hidden: true });
  const chosen = () => runtimes.find(({ name }) => name === element.value && name !== "onnxruntime");
  element.onchange = () => {
    optimise.disabled = element.value === "openvino";
    optimise.checked ||= optimise.disabled;
  };
  /** @param {typeof runtimes} installed */
  function offer(installed) {
    runtimes = installed.filter(({ name }) => name !== "reference" && name !== "onnxruntime:optimized");
    element.replaceChildren(...runtimes.map(({ name, title }) => h("option", { value: name }, title)));
    element.hidden = runtimes.length < 2;
  }
  // Without the list, the default runtime still works.
  page.backend.query("run-runtimes").then(offer, () => {});
  return { element, chosen };
}

/** Its element's `data-profile` is "none", "working", "profile" or "values". */
class ProfileTab {
  #status = h("div", { class: "profile-status", role: "status" });
  #choices = h("div", { class: "profile-choices" });
  #summary = h("div", { class: "profile-summary" });
  #notes = h("p", { class: "profile-notes" });
  #list = h("div", { class: "profile-list" });
  #bar = h("progress", { "aria-label": "Progress" });
  #doing = h("span");
  /** @type {HTMLInputElement} */
  #colour = h("input", { type: "checkbox", onchange: () => this.#paint(this.#colour.checked) });
  #inputs;
  /** @type {"sum" | "max"} */
  #combine = "sum";
  /** What a profile from a device shows: "provider" or "time". */
  #subject = "provider";
  /** @type {Overlay | undefined} */
  #overlay;
  /** @type {Result | undefined | null} Null until the tab is first drawn. */
  #result = null;
  /** @type {unknown} */
  #told;
  #start;
  #page;
  #profiles;

  /** @param {ModelPage} page @param {ProfileStore} profiles */
  constructor(page, profiles) {
    this.#page = page;
    this.#profiles = profiles;
    const optimise = h("input", { type: "checkbox", checked: true });
    const fusing = "Fuses nodes, as in production. Without it, every node has a time of its own.";
    const runtimes = runtimeChooser(page, optimise);
    const start = () => profiles.work || profiles.profileHere(optimise.checked, runtimes.chosen());
    this.#start = button("Profile here", start);
    this.#inputs = inputControls(page);
    const controls = h(
      "div",
      { class: "profile-controls" },
      this.#start,
      runtimes.element,
      h("label", { title: fusing }, optimise, "Optimise"),
      this.#inputs.element,
      picker("Open a profile or CSV…", {}, ([file]) => file && profiles.read({ file })),
      this.#choices,
    );
    this.element = h("div", { class: "profile" }, controls, this.#status, this.#summary, this.#list);
    profiles.addEventListener("change", () => this.follow());
    // Another colouring replaces the profile's colours.
    page.store.subscribe(
      (state, before) => state.colour && state.colour !== before.colour && this.#paint(false),
    );
    for (const name of ["reloaded", "edited"]) page.events.addEventListener(name, () => profiles.clear());
    page.events.addEventListener("inputs", () => this.follow());
  }

  refresh() {
    this.follow();
    return this.#inputs.refresh();
  }

  follow() {
    const { result, work } = this.#profiles;
    this.#tell();
    if (result !== this.#result) this.#show(result);
    const isStale = result?.sizes !== undefined && result.sizes !== sizesOf(this.#page);
    const fed =
      result?.answer.kind === "profile"
        ? result.answer.inputs.map(({ name, type }) => `${name} ${type}`)
        : [];
    const notes = [
      ...(isStale ? ["The sizes have changed since: profile again."] : []),
      ...(result?.inputs && result.inputs !== inputsOf(this.#page)
        ? ["The inputs have changed since: profile again."]
        : []),
      ...(fed.length ? [`Ran on ${listText(fed, 3)}.`] : []),
      ...(result?.answer.notes ?? []),
    ];
    this.#notes.textContent = this.#notes.title = notes.join(" ");
    this.#start.ariaDisabled = String(Boolean(work));
    this.element.dataset.profile = work ? "working" : (result?.answer.kind ?? "none");
  }

  /** The line for progress or for a problem. */
  #tell() {
    const profiles = this.#profiles;
    const { work, problem } = profiles;
    this.#doing.textContent = work?.doing ?? "";
    if (work?.share) this.#bar.value = work.share;
    else this.#bar.removeAttribute("value");
    this.#status.hidden = !work && !problem;
    if (this.#told === (work ?? problem)) return;
    this.#told = work ?? problem;
    const reading = problem?.undecided;
    const marks = (reading ? ["point", "comma"] : []).map((decimal) =>
      button(`Decimal ${decimal}`, () => reading && profiles.read({ ...reading, decimal })),
    );
    const progress = [this.#bar, this.#doing, button("Cancel", () => profiles.cancel())];
    this.#status.replaceChildren(
      ...(work ? progress : [icon("warning"), h("p", null, problem?.message), ...marks]),
    );
  }

  /** @param {Result | undefined} result */
  #show(result) {
    this.#result = result;
    this.#summary.hidden = !result;
    if (!result) {
      this.#overlay = undefined;
      this.#choices.replaceChildren();
      const paragraphs = INVITATION.map((text) => h("p", null, text));
      this.#list.replaceChildren(h("div", { class: "profile-invitation" }, paragraphs));
      return this.#paint(false);
    }
    const { answer, origin } = result;
    const page = this.#page;
    const { figure, summary, lists, overlay } =
      answer.kind === "values"
        ? valuesDisplay(page, answer, this.#combine)
        : answer.placement && this.#subject === "provider"
          ? providersDisplay(page, answer.placement)
          : timesDisplay(page, answer);
    const focused = this.#choices.querySelector("select:focus")?.ariaLabel;
    this.#choices.replaceChildren(
      h("span", { class: "profile-origin", title: origin }, origin),
      ...this.#choosers(result),
      h("label", null, this.#colour, "Colour the graph"),
      iconButton("close", "Close this result", () => this.#profiles.clear()),
    );
    for (const select of this.#choices.querySelectorAll("select"))
      if (select.ariaLabel === focused) select.focus();
    this.#summary.replaceChildren(
      h("p", null, h("strong", null, figure), " ", summary),
      answer.kind === "profile" && answer.memory ? memoryLine(answer.memory) : "",
      this.#notes,
    );
    this.#offer(lists);
    this.#overlay = overlay;
    this.#paint(true);
  }

  /** @param {Result} result */
  #choosers(result) {
    const { answer, reading } = result;
    if (answer.kind === "profile" && answer.placement) {
      const subjects = Object.entries({ provider: "Providers", time: "Times" });
      const choose = (/** @type {string} */ subject) => {
        this.#subject = subject;
        this.#show(result);
      };
      return [chooser("Show", subjects, this.#subject, choose)];
    }
    if (answer.kind !== "values" || !reading) return [];
    const columns = answer.columns.map((title) => [title, title]);
    const ways = Object.entries({ sum: "Sum", max: "Largest" });
    const combine = (/** @type {string} */ way) => {
      this.#combine = way === "max" ? "max" : "sum";
      this.#show(result);
    };
    return [
      columns.length > 1
        ? chooser("Column", columns, answer.column, (column) => this.#profiles.read({ ...reading, column }))
        : "",
      answer.type === "number" ? chooser("Groups", ways, this.#combine, combine) : "",
    ];
  }

  /**
   * Shows one table, with buttons in its bar that switch to the other tables.
   * @param {Display["lists"]} lists
   */
  #offer(lists) {
    /** @param {number} chosen */
    const choose = (chosen) => {
      const { element, bar } = lists[chosen].table;
      for (const [at, each] of buttons.entries()) each.ariaPressed = String(at === chosen);
      bar.prepend(group);
      this.#list.replaceChildren(element);
    };
    const buttons = lists.map(({ title }, at) =>
      button(title, () => {
        choose(at);
        buttons[at].focus();
      }),
    );
    const group = h("div", { class: "profile-switch", role: "group", "aria-label": "List" }, buttons);
    choose(0);
  }

  /** @param {boolean} isOn */
  #paint(isOn) {
    this.#colour.checked = isOn;
    if (isOn && this.#page.store.state.colour) this.#page.store.replace({ colour: "" });
    const close = () => this.#paint(false);
    setOverlay(this.#page, "profile", isOn && this.#overlay ? { ...this.#overlay, close } : null);
  }
}
