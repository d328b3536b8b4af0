/**
 * The table of a run's values, or of the errors between two models, with a button that opens the tensor view.
 */

import { Table } from "viewer/panel/table";
import { pathText } from "viewer/run/bodies";
import { sidesOf } from "viewer/run/sides";
import { h } from "viewer/shell/dom";
import { errorText, numberText } from "viewer/text/figures";

/** @import { Column } from "viewer/panel/table" */
/** @import { Divergence, Report, Seen } from "viewer/run/types" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @typedef {Seen & Partial<Divergence>} Row */

/** @param {string} title @param {Column<Row>["value"]} value @param {Column<Row>["format"]} format @returns {Column<Row>} */
const figure = (title, value, format) => ({
  title,
  value,
  format,
  numeric: true,
  width: "88px",
});
/** @param {number | string} number */
const plain = (number) => numberText(number);
/** @param {number} count */
const unlessZero = (count) => (count ? count.toLocaleString("en-US") : "");

/** Puts the calls before the name, because each call of a function has the same names. @param {Row} row */
const nameOf = ({ path = [], name }) =>
  [...path.filter(({ body }) => !body).map((call) => call.name || call.op_type), name].join("/");

/** @type {Column<Row>[]} */
const NAMES = [
  { title: "Value", value: nameOf, path: true, width: "minmax(100px, 3fr)" },
  { title: "Operator", value: (row) => row.node?.op_type ?? "input", csvOnly: true },
  { title: "Inside", value: (row) => pathText(row.path ?? []), csvOnly: true },
];
/** @type {Column<Row>} */
const TYPE = { title: "Type", value: (row) => row.type, width: "minmax(148px, 3fr)" };
/** @type {Column<Row>[]} */
const FIGURES = [
  TYPE,
  figure("Min", (row) => row.min, plain),
  figure("Max", (row) => row.max, plain),
  { ...figure("Mean", (row) => row.mean, plain), csvOnly: true },
  { ...figure("NaN", (row) => row.nans, unlessZero), width: "48px" },
  { ...figure("Inf", (row) => row.infinities, unlessZero), width: "48px" },
];
/** @type {Column<Row>[]} */
const ERRORS = [
  { ...TYPE, csvOnly: true },
  figure("Rel. error", (row) => row.relative_error ?? null, errorText),
  figure("Max error", (row) => row.max_error ?? null, errorText),
  figure(
    "Cosine",
    (row) => row.cosine ?? null,
    (cosine) => cosine.toFixed(5),
  ),
  { title: "Note", value: (row) => row.note ?? "", width: "minmax(50px, 1fr)" },
  { title: "Old value", value: (row) => row.old_name ?? "", csvOnly: true },
];

/** The table has the errors of a comparison, or else each value's statistics. @param {ModelPage} page */
export function valuesTable(page) {
  /** @type {Map<boolean, ReturnType<typeof tableOf>>} */
  const tables = new Map();
  const element = h("div", { class: "table" });
  return {
    element,
    /** @param {string} id @param {Report} report */
    show(id, report) {
      const isPair = Boolean(report.comparison);
      const table = tables.get(isPair) ?? tableOf(page, isPair);
      tables.set(isPair, table);
      element.replaceChildren(table.element);
      table.show(id, report);
    },
  };
}

/** @param {ModelPage} page @param {boolean} isPair */
function tableOf(page, isPair) {
  const columns = [...NAMES, ...(isPair ? ERRORS : FIGURES)];
  const table = new Table(page, { noun: "value", columns, keyOf: (row) => row.key });
  /** @type {Map<string, Row>} The rows, by the value's key and by its node's key. */
  let rows = new Map();
  let run = "";
  const selected = () => rows.get(page.store.state.selection);

  /** @param {string} label @param {"old" | "new"} side */
  function opener(label, side) {
    function onclick() {
      const row = selected();
      if (row) page.store.push({ tensor: `r:${run}:${side}:${side === "old" ? row.old_key : row.key}` });
    }
    return h(
      "button",
      { class: "button", title: "Open the selected value in the tensor view", onclick },
      label,
    );
  }

  const openers = isPair
    ? [opener("View old", "old"), opener("View new", "new")]
    : [opener("View values", "new")];
  table.bar.lastElementChild?.before(...openers);
  function follow() {
    for (const button of openers) button.disabled = selected()?.kind !== "tensor";
    if (selected()?.old_key === "") openers[0].disabled = true;
  }
  page.store.subscribe(follow);

  return {
    element: table.element,
    /** @param {string} id @param {Report} report */
    show(id, report) {
      const { values, comparison } = report;
      for (const [at, side] of isPair ? sidesOf(report).entries() : []) {
        const label = `View ${side.toLowerCase()}`;
        // Two long labels would make the bar wrap.
        openers[at].textContent = report.saved || report.is_one_model ? side : label;
        openers[at].ariaLabel = label;
      }
      const seen = new Map(values.map((each) => [each.key, each]));
      const divergences = comparison && [
        ...comparison.outputs.filter(({ key }) => seen.has(key)),
        ...comparison.values.filter(({ is_output }) => !is_output),
      ];
      /** @type {Row[]} */
      const all =
        divergences?.map((divergence) => Object.assign({}, seen.get(divergence.key), divergence)) ?? values;
      run = id;
      rows = new Map(
        all.toReversed().flatMap((row) => [row.key, row.node?.key ?? row.key].map((key) => [key, row])),
      );
      table.show(all);
      follow();
    },
  };
}
