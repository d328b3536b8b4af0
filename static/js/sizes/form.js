/**
 * The "Try a size" form: one line of text, and a field for each symbol and input. The line and the fields
 * stay in sync.
 */

import { h } from "viewer/shell/dom";
import { messageOf } from "viewer/shell/notices";
import { partsOf, readSizes, sizesText } from "viewer/sizes/settings";

/** @import { DynamicDims, Sizes } from "viewer/backend/interface" */

const MOST_ROWS = 200;

/**
 * @param {DynamicDims} dynamicDims
 * @param {Sizes} current
 * @param {(sizes: Sizes) => Promise<void>} apply
 * @param {(typed: () => Sizes) => HTMLElement | false} offer The button that stores them in a copy.
 */
export function sizesForm(dynamicDims, current, apply, offer) {
  const typing = { type: "text", spellcheck: "false", autocomplete: "off", autocapitalize: "off" };
  const line = h("input", {
    ...typing,
    class: "sizes-line",
    "aria-label": "Sizes",
    placeholder: example(dynamicDims),
    oninput: fillFields,
  });
  const error = h("p", { class: "sizes-error", role: "alert", hidden: true });
  const submit = h("button", { class: "button primary", type: "submit" }, "Apply");

  /** @param {string} name @param {string} placeholder @param {keyof Sizes} kind */
  function row(name, placeholder, kind) {
    const field = h("input", { ...typing, placeholder, title: placeholder, oninput: fillLine });
    const element = h("label", { class: `sizes-row sizes-${kind}` }, h("span", { title: name }, name), field);
    return { name, kind, field, element };
  }
  const symbols = dynamicDims.symbols.slice(0, MOST_ROWS).map(({ name }) => row(name, "any", "dims"));
  const inputs = dynamicDims.inputs
    .filter((input) => !input.default)
    .slice(0, MOST_ROWS)
    .map(({ name, shape }) => row(name, shape.slice(1, -1) || "scalar", "shapes"));
  const rows = [...symbols, ...inputs];

  function fillLine() {
    error.hidden = true;
    const filled = rows.filter(({ field }) => field.value.trim());
    line.value = filled.map(({ name, field }) => `${name} = ${field.value.trim()}`).join(", ");
  }

  function fillFields() {
    error.hidden = true;
    try {
      const sizes = readSizes(line.value, dynamicDims);
      for (const { name, kind, field } of rows)
        field.value = sizes[kind].map(partsOf).find((parts) => parts[0] === name)?.[1] ?? "";
    } catch {
      // The text is incomplete. The error is shown only when the user applies it.
    }
  }

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    submit.textContent = "Working…";
    try {
      await apply(readSizes(line.value, dynamicDims));
    } catch (failure) {
      error.textContent = messageOf(failure);
      error.hidden = false;
    }
    submit.textContent = "Apply";
  }

  /** @param {Event} event */
  function reset(event) {
    line.value = "";
    fillFields();
    onsubmit(event);
  }

  line.value = sizesText(current);
  fillFields();
  const element = h(
    "form",
    { onsubmit },
    h("header", null, line, error),
    h("div", { class: "sizes-lists" }, list("Symbols", symbols), list("Or an input’s whole shape", inputs)),
    h(
      "footer",
      null,
      h("span", null, "The file is not changed."),
      offer(() => readSizes(line.value, dynamicDims)),
      h("button", { class: "button", type: "button", onclick: reset }, "Reset"),
      submit,
    ),
  );
  return { element, line };
}

/** @param {string} title @param {{element: HTMLElement}[]} rows */
const list = (title, rows) =>
  rows.length > 0 && h("section", null, h("h3", null, title), ...rows.map(({ element }) => element));

/** Returns an example that uses the model's own names. @param {DynamicDims} dynamicDims */
function example({ symbols, inputs: [input] }) {
  const settings = symbols.slice(0, 2).map(({ name }, at) => `${name} = ${at ? 128 : 1}`);
  if (settings.length) return settings.join(", ");
  if (!input) return "This model has no tensor inputs";
  return `${input.name} = ${input.shape.slice(1, -1).replace(/[?…]/g, "1").replaceAll(" ", "")}`;
}
