/**
 * The "Try a size" form: one line of text, and a field for each symbol and input. The line and the fields
 * stay in sync.
 */

import { h } from "viewer/shell/dom";
import { messageOf } from "viewer/shell/notices";
import { partsOf, readSizes, sizesText } from "viewer/sizes/settings";
import { counted } from "viewer/text/figures";

/** @import { DynamicDims, Sizes, SmallInput } from "viewer/backend/interface" */

const MOST_ROWS = 200;

/**
 * @param {DynamicDims} offered
 * @param {Sizes} current
 * @param {(sizes: Sizes) => Promise<void>} apply
 * @param {(typed: () => Sizes) => HTMLElement | false} offer The button that stores them in a copy.
 */
export function sizesForm(offered, current, apply, offer) {
  const dynamicDims = fieldsFor(offered, current);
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
  /** @param {SmallInput} input */
  function valueRow({ name, type, decides }) {
    const made = row(name, type || "any", "inputValues");
    if (decides) made.element.title = `Decides a ${decides}`;
    if (!/^bool(\[(1(, 1)*)?\])?$/.test(type)) return made;
    const options = ["", "true", "false"].map((value) => h("option", { value }, value || "any"));
    const field = h("select", { onchange: fillLine }, ...options);
    made.field.replaceWith(field);
    return { ...made, field };
  }
  const values = dynamicDims.values.slice(0, MOST_ROWS).map(valueRow);
  const symbols = dynamicDims.symbols.slice(0, MOST_ROWS).map(({ name }) => row(name, "any", "dims"));
  const inputs = dynamicDims.inputs
    .filter((input) => !input.default)
    .slice(0, MOST_ROWS)
    .map(({ name, shape }) => row(name, shape.slice(1, -1) || "scalar", "shapes"));
  const cached = inputs.filter(({ name }) => dynamicDims.cache.includes(name));
  const cacheRow =
    cached.length > 0 &&
    h(
      "details",
      {
        class: "sizes-cache",
        open: current.shapes.some((each) => dynamicDims.cache.includes(partsOf(each)[0])),
      },
      h("summary", null, `KV cache, ${counted(dynamicDims.cache.length, "tensor")}`),
      cached.map(({ element }) => element),
    );
  const rows = [...values, ...symbols, ...inputs];

  function fillLine() {
    error.hidden = true;
    const filled = rows.filter(({ field }) => field.value.trim());
    const settings = filled.map(({ name, kind, field }) => {
      const text = field.value.trim();
      if (!values.some((row) => row.name === name)) return `${name} = ${text}`;
      const bare = text.replace(/[[\]()]/g, "");
      return `${name} = ${kind === "shapes" ? `[${bare}]` : bare}`;
    });
    line.value = settings.join(", ");
  }

  function fillFields() {
    error.hidden = true;
    try {
      const sizes = readSizes(line.value, dynamicDims);
      for (const { name, kind, field } of rows) {
        const text = sizes[kind].map(partsOf).find((parts) => parts[0] === name)?.[1] ?? "";
        field.value =
          field instanceof HTMLSelectElement ? text.replace("1", "true").replace("0", "false") : text;
      }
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
    h(
      "div",
      { class: "sizes-lists" },
      list("Input values", values),
      list("Symbols", symbols),
      list(
        "Or an input’s whole shape",
        inputs.filter((each) => !cached.includes(each)),
        cacheRow,
      ),
    ),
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

/**
 * Adds a field for each value that a link has set, and drops the shape field of a small input with fixed dims.
 * @param {DynamicDims} offered @param {Sizes} current
 * @returns {DynamicDims}
 */
function fieldsFor(offered, current) {
  const [linked, shaped] = [current.inputValues, current.shapes].map((all) =>
    all.map((each) => partsOf(each)[0]),
  );
  const others = linked.filter((name) => !offered.values.some((input) => input.name === name));
  /** @type {SmallInput[]} */
  const values = [
    ...offered.values,
    ...others.map((name) => ({ name, type: "", decides: /** @type {const} */ ("") })),
  ];
  const inputs = offered.inputs.filter(
    ({ name, shape }) =>
      shaped.includes(name) || !/^\[[\d, ]*\]$/.test(shape) || !values.some((input) => input.name === name),
  );
  return { ...offered, inputs, values };
}

/** @param {string} title @param {{element: HTMLElement}[]} rows @param {HTMLElement | false} [last] */
const list = (title, rows, last = false) =>
  (rows.length > 0 || last) &&
  h("section", null, h("h3", null, title), ...rows.map(({ element }) => element), last);

/** Returns an example that uses the model's own names. @param {DynamicDims} dynamicDims */
function example({ symbols, inputs: [input], values: [small] }) {
  const settings = symbols.slice(0, 2).map(({ name }, at) => `${name} = ${at ? 128 : 1}`);
  if (settings.length) return settings.join(", ");
  if (!input && small) return `${small.name} = ${small.type.startsWith("bool") ? "true" : 1}`;
  if (!input) return "This model has no tensor inputs";
  return `${input.name} = ${input.shape.slice(1, -1).replace(/[?…]/g, "1").replaceAll(" ", "")}`;
}
