/** The table of a comparison's layers, with each one's own and accumulated error. */

import { setOverlay } from "viewer/overlay/overlay";
import { Table } from "viewer/panel/table";
import { sidesOf } from "viewer/run/sides";
import { h } from "viewer/shell/dom";
import { showError } from "viewer/shell/notices";
import { errorText } from "viewer/text/figures";

/** @import { Column } from "viewer/panel/table" */
/** @import { Comparison, Layer, Report } from "viewer/run/types" */
/** @import { ModelPage } from "viewer/shell/model_page" */

const ERRORS = /** @type {const} */ ({ own_error: "Own error", accumulated_error: "Accumulated error" });
const MEANINGS = {
  own_error: "Each layer is fed the reference’s values.",
  accumulated_error: "It includes the errors of earlier layers.",
};

/** @type {Column<Layer>[]} */
const COLUMNS = [
  { title: "Layer", value: (row) => row.node.name || row.name, path: true, width: "minmax(100px, 3fr)" },
  { title: "Operator", value: (row) => row.node.op_type, width: "minmax(80px, 1fr)" },
  {
    title: "Own error",
    value: (row) => row.own_error ?? null,
    format: (error, row) => (row.note ? "not finite" : errorText(error)),
    numeric: true,
  },
  {
    title: "Accumulated",
    value: (row) => row.accumulated_error,
    format: errorText,
    numeric: true,
    width: "116px",
  },
  { title: "Note", value: (row) => row.note ?? "", csvOnly: true },
  { title: "Value", value: (row) => row.name, csvOnly: true },
  { title: "Old value", value: (row) => row.old_name, csvOnly: true },
];

/** Lists the kinds of error that were measured. @param {Comparison | null} comparison */
export function knownErrors(comparison) {
  const hasOwn = comparison?.layers?.some((layer) => "own_error" in layer);
  const hasAny = comparison?.values.some(({ node, relative_error: error }) => node && error !== null);
  /** @type {(keyof typeof ERRORS)[]} */
  const all = hasOwn ? ["own_error", "accumulated_error"] : ["accumulated_error"];
  return hasOwn || hasAny ? all : [];
}

/** @param {ModelPage} page @param {Comparison} comparison @param {keyof typeof ERRORS} error */
export function colourLayers(page, { layers = [], values: compared }, error) {
  /** @type {Map<string, number | null>} */
  const values = new Map();
  /** @param {string} key @param {number | null} amount */
  function add(key, amount) {
    if (!values.has(key) || (amount ?? -1) > (values.get(key) ?? -1)) values.set(key, amount);
  }
  // Only a layer's main node gets its colour, since a Q/DQ pair is drawn in the box of the next layer.
  for (const layer of layers) add(layer.node.key, layer[error] ?? null);
  const inLayers = new Set(layers.flatMap(({ nodes }) => nodes));
  for (const { node, relative_error: amount } of error === "own_error" ? [] : compared)
    if (node && amount !== null && !inLayers.has(node.key)) add(node.key, amount);
  const note = `${MEANINGS[error]} A closed box shows the largest inside it.`;
  setOverlay(page, "run", {
    title: ERRORS[error],
    kind: "number",
    values,
    format: errorText,
    combine: "max",
    note,
  });
}

/**
 * Opens the two tensors of a layer.
 * @param {ModelPage} page @param {string} run @param {Layer} layer @param {[string, string]} sides
 */
export async function openPair(page, run, layer, sides) {
  try {
    const [{ showPair }] = await Promise.all([
      import("viewer/run/pair"),
      page.addStyle("tensor").then(() => page.addStyle("layers")),
    ]);
    await showPair(page, run, layer, sides);
  } catch (error) {
    showError("The tensors could not be shown", error);
  }
}

/**
 * Adds the table of layers to that of the values. It is shown first if two models diverge.
 * @param {ModelPage} page
 * @param {{element: HTMLElement, show: (id: string, report: Report) => void}} values
 */
export function withLayers(page, values) {
  const table = new Table(page, { noun: "layer", columns: COLUMNS, keyOf: (row) => row.node.key });
  /** @type {Layer[]} */
  let layers = [];
  let run = "";
  /** @type {[string, string]} */
  let sides;
  const selected = () => {
    const { selection } = page.store.state;
    return layers.find(({ nodes, key }) => key === selection || nodes.includes(selection));
  };
  const open = () => {
    const layer = selected();
    if (layer) void openPair(page, run, layer, sides);
  };
  const title = "Show both tensors of the selected layer, and their difference";
  const opener = h("button", { class: "button", title, onclick: open }, "View tensors");
  table.bar.lastElementChild?.before(opener);
  table.element.addEventListener("dblclick", ({ target }) => {
    if (target instanceof Element && target.closest("[role=rowgroup]")) open();
  });
  const follow = () => (opener.disabled = !selected());
  page.store.subscribe(follow);

  const tables = { Layers: table.element, Values: values.element };
  const choices = Object.keys(tables).map((name) => h("button", { onclick: () => choose(name) }, name));
  const switcher = h("div", { class: "run-choice", role: "group", "aria-label": "Table" }, choices);
  const element = h("div", { class: "table" });
  /** @param {string} name */
  function choose(name) {
    const hadFocus = switcher.contains(document.activeElement);
    const shown = name === "Layers" ? tables.Layers : tables.Values;
    element.replaceChildren(shown);
    if (layers.length) shown.querySelector(".table-bar")?.prepend(switcher);
    else switcher.remove();
    for (const choice of choices) {
      choice.ariaPressed = String(choice.textContent === name);
      if (hadFocus && choice.textContent === name) choice.focus();
    }
  }

  return {
    element,
    /** @param {string} id @param {Report} report */
    show(id, report) {
      [run, layers, sides] = [id, report.comparison?.layers ?? [], sidesOf(report)];
      values.show(id, report);
      choose(layers.length && report.comparison?.first_apart ? "Layers" : "Values");
      table.show(layers);
      follow();
    },
  };
}

/**
 * Builds the button that colours the graph by the other kind of error, if any error was measured.
 * @param {ModelPage} page @param {Comparison | null} comparison
 */
export function colourButton(page, comparison) {
  const errors = knownErrors(comparison).reverse();
  if (!comparison || !errors.length) return "";
  const label = () => `Colour by ${ERRORS[errors[0]].toLowerCase()}`;
  const onclick = () => {
    colourLayers(page, comparison, errors[0]);
    errors.reverse();
    button.textContent = label();
  };
  /** @type {HTMLElement} */
  const button = h("button", { class: "button", type: "button", onclick }, label());
  return button;
}
