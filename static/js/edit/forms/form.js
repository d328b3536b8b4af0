/** Draws a form from its description, and adds its edit to the list. */

import { shortened } from "viewer/inspector/controls";
import { h } from "viewer/shell/dom";
import { messageOf } from "viewer/shell/notices";

/** @import { Edit, Field, Form, Typed } from "viewer/edit/forms/types" */

const MOST_SUGGESTED = 250;
let lastId = 0;

/** @param {Form} form @param {(edit: Edit | Edit[]) => Promise<void>} apply @param {() => void} cancel */
export function formElement(form, apply, cancel) {
  const reason = h("p", { class: "form-reason", role: "alert" });
  const button = h("button", { class: "button primary" }, "Apply");
  const element = h(
    "form",
    { "aria-label": form.title, autocomplete: "off" },
    h(
      "div",
      { class: "form-fields" },
      form.about && h("p", null, form.about),
      form.fields?.map(fieldElement),
    ),
    reason,
    h("footer", null, h("button", { class: "button", type: "button", onclick: cancel }, "Cancel"), button),
  );
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (element.ariaBusy === "true") return;
    [element.ariaBusy, button.textContent, reason.textContent] = ["true", "Applying…", ""];
    try {
      const edit = form.edit(await typedIn(element));
      if (![edit].flat().length) throw new Error("Nothing would change. Type a new value first.");
      await apply(edit);
    } catch (error) {
      reason.textContent = messageOf(error);
    }
    [element.ariaBusy, button.textContent] = ["false", "Apply"];
  });
  return element;
}

/** @param {Field} field @returns {HTMLElement} */
function fieldElement(field) {
  const { name, label = "", note, hint, suggestions, more } = field;
  if (!name)
    return h("div", { class: "form-text" }, label && h("h3", null, label), hint && h("p", null, hint));
  const id = `field-${++lastId}`;
  const control = controlOf(field, {
    id,
    name: `.${name}`, // A control's name would hide the form's property of that name.
    required: field.required,
    "aria-describedby": `${id}-note ${id}-hint`,
  });
  const list = suggestions && h("datalist", { id: `${id}-list` });
  if (list) control.setAttribute("list", list.id);
  const dependents = more && h("div", { class: "form-more" });
  let shown = "";
  function follow() {
    const text = control.value.toLowerCase();
    const matches = suggestions?.filter((each) => each.toLowerCase().includes(text)) ?? [];
    list?.replaceChildren(...matches.slice(0, MOST_SUGGESTED).map((value) => h("option", { value })));
    const fields = more?.(control.value) ?? [];
    // Fields that stay the same keep what was typed in them.
    const next = JSON.stringify(fields, (key, value) => (key === "suggestions" ? undefined : value));
    if (next !== shown) dependents?.replaceChildren(...fields.map(fieldElement));
    shown = next;
  }
  control.addEventListener("input", follow);
  follow();
  return h(
    "div",
    { class: "form-field" },
    h("label", { for: id, class: field.isCode && "form-code" }, shortened(label)),
    h("span", { id: `${id}-note` }, note),
    control,
    list,
    h("p", { id: `${id}-hint` }, hint),
    dependents,
  );
}

/** @param {Field} field @param {Record<string, string | boolean | undefined>} props */
function controlOf({ type, options, value = "", placeholder }, props) {
  if (options) {
    const pairs = options.map((each) => (typeof each === "string" ? [each, each] : each));
    const choices = pairs.map(([key, text]) => h("option", { value: key, selected: key === value }, text));
    return h("select", props, choices);
  }
  const text = { ...props, placeholder, spellcheck: "false" };
  if (type === "lines") return h("textarea", { ...text, rows: 3 }, value);
  if (type === "file") return h("input", { ...props, type, accept: ".npy" });
  return h("input", { ...text, type, value, min: type && 0 });
}

/** @param {HTMLFormElement} form */
async function typedIn(form) {
  /** @type {Typed} */
  const typed = {};
  for (const [name, value] of new FormData(form)) {
    typed[name.slice(1)] = typeof value === "string" ? value : value.name;
    if (typeof value !== "string" && value.name) typed.npy = await base64Of(value);
  }
  return typed;
}

/** @param {File} file @returns {Promise<string>} */
const base64Of = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} could not be read. Choose it again.`));
    reader.readAsDataURL(file);
  });
