/** The Answers panel under the graph: its tabs, its height, and each tab's spinner and errors. */

import { clamp } from "viewer/canvas/camera";
import { colourChooser } from "viewer/overlay/colourings";
import { shapesSettled } from "viewer/panel/query_cache";
import { tabsOf } from "viewer/panel/tabs";
import { byId, h, icon, iconButton } from "viewer/shell/dom";
import { messageOf } from "viewer/shell/notices";
import { preferences, remember } from "viewer/state/preferences";

/** @import { Mounted, Tab } from "viewer/panel/tabs" */
/** @import { ModelPage } from "viewer/shell/model_page" */

const LOWEST = 140;
const KEY_STEP_PX = 32;

export class Panel {
  /** @type {TabPane[]} */
  #panes;
  /** @type {TabPane | undefined} */
  #shown;
  #element;
  #page;

  /** @param {ModelPage} page */
  constructor(page) {
    this.#page = page;
    const tabs = tabsOf(page);
    this.#panes = tabs.map((tab) => new TabPane(tab, page));
    const onkeydown = (/** @type {KeyboardEvent} */ event) => this.#stepTab(event);
    const questions = [...new Set(tabs.map(({ question }) => question))].map((question) => {
      const buttons = this.#panes
        .filter((_, at) => tabs[at].question === question)
        .map(({ button }) => button);
      for (const button of buttons) button.title = question;
      const caption = h("small", { "aria-hidden": "true" }, question);
      return h(
        "div",
        { class: "answers-question", role: "none" },
        caption,
        h("div", { role: "none" }, buttons),
      );
    });
    this.#element = h(
      "section",
      { id: "answers", "aria-label": "Answers", hidden: true },
      this.#divider(),
      h(
        "header",
        null,
        h("div", { role: "tablist", "aria-label": "Answers", onkeydown }, questions),
        h("div", { class: "answers-tools" }, colourChooser(page)),
        iconButton("close", "Close the answers (W)", () => page.store.push({ panel: "" })),
      ),
      this.#panes.map(({ element }) => element),
    );
    this.#element.style.height = `${preferences.answersHeight}px`;
    byId("middle").append(this.#element);
    page.events.addEventListener("shapes", () => {
      for (const pane of this.#panes) pane.outdate();
      this.#shown?.update();
    });
  }

  /** @param {string} name The tab to show. An empty name closes the panel. */
  show(name) {
    const hadFocus = this.#element.contains(document.activeElement);
    this.#shown = name ? (this.#panes.find(({ tab }) => tab.name === name) ?? this.#panes[0]) : undefined;
    this.#element.hidden = !this.#shown;
    for (const pane of this.#panes) pane.setShown(pane === this.#shown);
    if (hadFocus) (this.#shown?.button ?? byId("answers-button")).focus();
  }

  /** @param {KeyboardEvent} event */
  #stepTab(event) {
    const at = this.#shown ? this.#panes.indexOf(this.#shown) : 0;
    const to = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    this.#page.store.push({ panel: this.#panes.at(to % this.#panes.length)?.tab.name });
  }

  #divider() {
    /** @param {number} wanted */
    const resize = (wanted) => {
      remember({ answersHeight: Math.round(clamp(wanted, LOWEST, innerHeight * 0.8)) });
      this.#element.style.height = `${preferences.answersHeight}px`;
      divider.ariaValueNow = String(preferences.answersHeight);
    };
    /** @type {HTMLElement} */
    const divider = h("div", {
      id: "answers-divider",
      role: "separator",
      tabindex: 0,
      "aria-label": "Resize the answers",
      "aria-valuenow": preferences.answersHeight,
      onpointerdown(event) {
        event.preventDefault();
        divider.setPointerCapture(event.pointerId);
      },
      onpointermove: (event) =>
        divider.hasPointerCapture(event.pointerId) && resize(innerHeight - event.clientY),
      onkeydown(/** @type {KeyboardEvent} */ event) {
        const direction = { ArrowUp: 1, ArrowDown: -1 }[event.key];
        if (!direction) return;
        event.preventDefault();
        resize(preferences.answersHeight + direction * KEY_STEP_PX);
      },
    });
    return divider;
  }
}

/** One tab. Its element's `data-state` is "loading", "ready" or "error". */
class TabPane {
  /** @type {Mounted | undefined} */
  #mounted;
  #isOutdated = true;
  #isUpdating = false;
  #body = h("div", { class: "answers-body" });
  #status = h("div", { class: "answers-status", role: "status" });
  #page;

  /** @param {Tab} tab @param {ModelPage} page */
  constructor(tab, page) {
    this.tab = tab;
    this.#page = page;
    const id = `answers-${tab.name}`;
    const onclick = () => page.store.push({ panel: tab.name });
    this.button = h("button", { role: "tab", "aria-controls": id, onclick }, tab.title);
    this.element = h("div", { id, role: "tabpanel", "aria-label": tab.title }, this.#body, this.#status);
  }

  /** @param {boolean} isShown */
  setShown(isShown) {
    this.element.hidden = !isShown;
    this.button.ariaSelected = String(isShown);
    this.button.tabIndex = isShown ? 0 : -1;
    if (isShown) this.update();
  }

  outdate() {
    this.#isOutdated = true;
  }

  async update() {
    if (this.#isUpdating || !this.#isOutdated) return;
    this.#isUpdating = true;
    this.#say("loading", h("div", { class: "spinner" }), h("p", null, "Computing"));
    try {
      this.#mounted ??= await (await this.tab.load()).mountTab(this.#body, this.#page);
      while (this.#isOutdated) {
        await shapesSettled();
        this.#isOutdated = false;
        await this.#mounted.refresh();
      }
      this.#say("ready");
    } catch (error) {
      this.#isOutdated = true;
      const retry = h("button", { class: "button", onclick: () => this.update() }, "Try again");
      this.#say("error", icon("warning"), h("p", null, messageOf(error)), retry);
    }
    this.#isUpdating = false;
  }

  /** @param {"loading" | "ready" | "error"} state @param {Node[]} content */
  #say(state, ...content) {
    this.element.dataset.state = state;
    this.#body.inert = state === "error";
    this.#status.hidden = state === "ready";
    this.#status.replaceChildren(...content);
  }
}
