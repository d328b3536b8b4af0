/** The card over the canvas that lists the edits, with the buttons that undo, copy and download them. */

import { downloadDraft } from "viewer/edit/download";
import { entriesOf } from "viewer/edit/history";
import { breakable } from "viewer/inspector/controls";
import { copy } from "viewer/share/links";
import { h, icon, iconButton } from "viewer/shell/dom";
import { float } from "viewer/shell/floating";
import { showHint } from "viewer/shell/notices";
import { counted } from "viewer/text/figures";

/** @import { EditList } from "viewer/edit/list" */
/** @import { ModelPage } from "viewer/shell/model_page" */

const NOT_STORED = "The browser cannot store this list, so a reload would lose it.";

export class EditsCard {
  #title = h("strong");
  #rows = h("ol");
  #notes = h("div", { class: "edits-notes" });
  /** Holds the progress and the result of a download, or text that could not be copied. */
  #outcome = h("div", { class: "edits-outcome", role: "status" });
  #body = h("div", { class: "edits-body" }, this.#rows, this.#notes, this.#outcome);
  #page;
  #list;
  #styled;
  #undo;
  #redo;
  #close;
  #download;
  #footer;
  #element;

  /** @param {ModelPage} page @param {EditList} list */
  constructor(page, list) {
    this.#page = page;
    this.#list = list;
    this.#styled = page.addStyle("edit");
    this.#undo = iconButton("undo", "Undo (Ctrl+Z)", () => list.step(-1));
    this.#redo = iconButton("redo", "Redo (Ctrl+Shift+Z)", () => list.step(1));
    this.#close = iconButton("close", "Close the list", () => this.hide());
    const fold = h(
      "button",
      { class: "edits-fold", "aria-expanded": "true", title: "Show or hide the list" },
      icon("chevron-down"),
      this.#title,
      h("i", { class: "spinner" }),
    );
    fold.onclick = () => fold.setAttribute("aria-expanded", String(fold.ariaExpanded !== "true"));
    /** @param {string} label @param {() => unknown} onclick */
    const button = (label, onclick) => h("button", { class: "button", onclick }, label);
    this.#download = h(
      "button",
      { class: "button primary", onclick: () => downloadDraft(page, this.#outcome) },
      icon("download"),
      "Download",
    );
    this.#footer = h(
      "footer",
      null,
      button("Copy as command", () => this.#copy("command", "command")),
      button("Copy as Python", () => this.#copy("python", "Python code")),
      button("Discard", () => list.discard()),
      this.#download,
    );
    const header = h("header", null, fold, this.#undo, this.#redo, this.#close);
    const props = { id: "edits", "aria-label": "Edits", hidden: true };
    this.#element = h("section", props, header, this.#body, this.#footer);
    this.#styled.then(() => float("top-right", this.#element));
  }

  update() {
    const { history, draft, problem, isStored } = this.#list;
    const entries = entriesOf(history);
    const hadFocus = this.#element.contains(document.activeElement);
    this.#title.textContent = entries.length ? counted(entries.length, "edit") : "No edits";
    this.#undo.disabled = history.at === 0;
    this.#redo.disabled = history.at === history.lists.length - 1;
    this.#close.hidden = entries.length > 0;
    this.#body.hidden = this.#footer.hidden = !entries.length;
    for (const button of this.#footer.querySelectorAll("button"))
      button.disabled = Boolean(problem) && button.textContent !== "Discard";
    this.#rows.replaceChildren(...entries.map((entry, at) => this.#rowOf(entry, at)));
    const notes = problem ? [`These edits are not applied. ${problem}`] : (draft?.warnings ?? []);
    this.#notes.replaceChildren(
      ...[...notes, !isStored && NOT_STORED].map((note) => (note ? h("p", null, note) : "")),
    );
    this.#outcome.replaceChildren();
    this.#element.hidden = false;
    this.#element.classList.toggle("edits-stale", Boolean(problem));
    this.#body.scrollTop = this.#body.scrollHeight;
    // The button that was pressed may be gone or disabled.
    if (hadFocus && !this.#element.querySelector(":focus:enabled"))
      this.#element.querySelector("button")?.focus();
  }

  hide() {
    if (this.#element.contains(document.activeElement)) this.#page.stage.canvas.focus();
    this.#element.hidden = true;
  }

  /** @param {boolean} isBusy */
  setBusy(isBusy) {
    this.#element.ariaBusy = String(isBusy);
    this.#footer.inert = isBusy;
  }

  /** @param {import("viewer/edit/history").History["entries"][0]} entry @param {number} at */
  #rowOf(entry, at) {
    const { draft, problem } = this.#list;
    const key = !problem && draft?.steps[at].changed.find((each) => draft.changed.includes(each));
    const text = breakable(entry.text || "Changed nothing.");
    const goTo = key && { title: "Show in the graph", onclick: () => this.#page.goTo(key) };
    return h(
      "li",
      null,
      goTo ? h("button", { class: "edits-text", ...goTo }, text) : h("span", { class: "edits-text" }, text),
      iconButton("close", `Remove edit ${at + 1}`, () => this.#list.remove(entry)),
    );
  }

  /** @param {"command" | "python"} form @param {string} name */
  async #copy(form, name) {
    const text = this.#list.draft?.[form] ?? "";
    this.#outcome.querySelector("textarea")?.remove();
    if (await copy(text, this.#footer)) return showHint(`The ${name} is on your clipboard`);
    const field = h("textarea", { readonly: true, rows: 4, "aria-label": `The ${name}` }, text);
    this.#outcome.append(field);
    field.select();
    showHint(`Press Ctrl+C to copy the ${name}`);
  }
}
