/** The section above the inspector that lists the edits for the selection, and shows the form of one. */

import { formElement } from "viewer/edit/forms/form";
import { MODEL_FORMS } from "viewer/edit/forms/model_forms";
import { PART_FORMS } from "viewer/edit/forms/part_forms";
import { add } from "viewer/edit/list";
import { isValue } from "viewer/find/model_index";
import { breakable, shortened } from "viewer/inspector/controls";
import { indexOf } from "viewer/selection/actions";
import { byId, h, iconButton, isSecondClick } from "viewer/shell/dom";

/** @import { Offer } from "viewer/edit/forms/part_forms" */
/** @import { Form, Subject } from "viewer/edit/forms/types" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @type {Promise<unknown> | undefined} */
let ready;
/** The revision of the model that the open editor describes. @type {unknown} */
let revision;

const current = () => document.getElementById("editor");

/**
 * @param {ModelPage} page @param {readonly string[]} keys The one key "" stands for the model.
 * @param {Offer} [only] The form to show in place of the menu. @param {Partial<Subject>} [known]
 */
export async function openEditor(page, keys, only, known) {
  ready ??= prepare(page);
  const [facts] = await Promise.all([page.backend.query("editable", { key: keys[0] }), ready]);
  const several = keys.length > 1 && { name: `${keys.length} parts`, node: null, value: null, pattern: "" };
  /** @type {Subject} */
  const subject = { ...facts, ...several, ...known, keys, valueNames: valueNames(page) };
  const sections = (subject.model ? MODEL_FORMS : PART_FORMS)
    .map((offers) => offers.flatMap((offer) => offer(subject) || []))
    .filter((forms) => forms.length);
  const editor = h("section", { id: "editor", "aria-label": "Edit" });

  function close() {
    const hadFocus = editor.contains(document.activeElement);
    editor.remove();
    if (hadFocus) returnFocus(page);
  }

  /** @param {string} title @param {HTMLElement} body */
  function show(title, body) {
    const words = new Set([subject.node?.op_type, subject.name || page.model.name].filter(Boolean));
    const name = h("p", null, breakable(shortened([...words].join(" "))));
    const header = h("header", null, h("h2", null, title), iconButton("close", "Stop editing", close), name);
    editor.replaceChildren(header, body);
  }

  /** @param {Form} form */
  function showForm(form) {
    const apply = (/** @type {Parameters<typeof add>[0]} */ edit) => add(edit).then(close);
    show(form.title, formElement(form, apply, only ? close : () => showMenu(form)));
    focus(editor.querySelector("input, select, textarea, .primary"));
  }

  /** @param {Form} [from] */
  function showMenu(from) {
    /** @param {Form} form */
    const item = (form) => h("li", null, h("button", { onclick: () => showForm(form) }, form.title));
    const lists = sections.map((forms) => h("ul", null, forms.map(item)));
    show("Edit", h("div", { class: "form-menu", onkeydown: moveInMenu }, lists));
    focus(editor.querySelectorAll("li button")[from ? sections.flat().indexOf(from) : 0]);
  }

  // The first click of a double click puts another button under the pointer.
  editor.addEventListener("click", ignoreSecondClick, { capture: true });
  editor.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    event.preventDefault();
    close();
  });
  current()?.remove();
  revision = page.stage.picture?.scene.revision;
  if (byId("side").hidden) page.side.toggle();
  byId("side").prepend(editor);
  const form = only?.(subject);
  if (form) showForm(form);
  else showMenu();
}

/** A form stays while the user looks at other parts, but not once its model has changed. @param {ModelPage} page */
function prepare(page) {
  page.store.subscribe((state, before) => {
    const isSame = state.selection === before.selection && String(state.selected) === String(before.selected);
    if (!isSame && !current()?.querySelector("form")) current()?.remove();
  });
  page.onScene(({ scene }) => {
    if (scene.revision !== revision && !current()?.querySelector("[aria-busy=true]")) current()?.remove();
  });
  return page.addStyle("forms");
}

/** @param {ModelPage} page */
function valueNames(page) {
  const index = indexOf(page);
  return [...new Set(index?.names.filter((name, entry) => name && isValue(index.kinds[entry])))];
}

/** @param {MouseEvent} event */
function ignoreSecondClick(event) {
  if (!isSecondClick(event) || !(event.target instanceof Element) || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}

/** @param {Element | null | undefined} element */
function focus(element) {
  if (element instanceof HTMLElement) element.focus();
  if (element instanceof HTMLInputElement) element.select();
}

/** @param {ModelPage} page */
function returnFocus(page) {
  focus(document.querySelector("#selection .ins-edit, #inspector .ins-edit") ?? page.stage.canvas);
}

/** @param {KeyboardEvent & {currentTarget: HTMLElement, target: HTMLButtonElement}} event */
function moveInMenu(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const items = [...event.currentTarget.querySelectorAll("button")];
  focus(items.at((items.indexOf(event.target) + step) % items.length));
}
