/** Shows the result of a precision check as a summary, a table of layers and the graph's colours. */

import { float16Button } from "viewer/edit/entry";
import { linkTo, someOf } from "viewer/findings/tab";
import { Table } from "viewer/panel/table";
import { item } from "viewer/run/summary";
import { copyButton } from "viewer/share/links";
import { h } from "viewer/shell/dom";
import { counted, errorText } from "viewer/text/figures";

/** @import { Overlay } from "viewer/overlay/overlay" */
/** @import { Column } from "viewer/panel/table" */
/** @import { Layer, OutOfRange, PrecisionReport } from "viewer/precision/types" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {ModelPage} page */
export function layersTable(page) {
  /** @type {Column<Layer & {isKept: boolean}>[]} */
  const columns = [
    { title: "Layer", value: (row) => row.name, path: true, width: "minmax(150px, 3fr)" },
    { title: "Operator", value: (row) => row.op_type, width: "minmax(96px, 1fr)" },
    { title: "Error", value: (row) => row.error, format: errorText, numeric: true, width: "76px" },
    { title: "Keep", value: (row) => (row.isKept ? "yes" : ""), width: "56px" },
    { title: "Note", value: (row) => row.note, width: "88px" },
  ];
  return new Table(page, { noun: "layer", columns, keyOf: (row) => row.key, subject: "precision" });
}

/** @param {PrecisionReport} report @returns {Overlay} */
export const overlayOf = ({ to, layers }) => ({
  title: `Error in ${to}`,
  kind: "number",
  values: new Map(layers.map(({ key, error }) => [key, error])),
  format: errorText,
  combine: "max",
  note: `${to === "float16" ? "1 means that a value overflows or vanishes." : "Of the outputs, with that layer alone quantised."} A closed box shows the largest inside it.`,
});

/** @param {PrecisionReport} report @param {ModelPage} page @param {() => void} paint */
export function summaryOf(report, page, paint) {
  const { exclude, layers, notes, overflow, vanish, samples } = report;
  const [title, ...rest] = report.verdict.split(/(?<=\.) /);
  const isFine = report.tolerance_met && exclude.length < layers.length;
  const copy = copyButton(JSON.stringify(exclude), "Copy the list");
  const convert = report.to === "float16" && float16Button(page, exclude);
  const colour = h("button", { class: "button", onclick: paint }, "Colour by error");
  /** @param {OutOfRange[]} tensors @param {(tensor: OutOfRange) => string} words */
  const list = (tensors, words) =>
    someOf(tensors, "precision-tensors", (each) =>
      h("p", null, linkTo({ ...each, op_type: "" }, page), `${each.kind}, ${words(each)}`),
    );
  const share = (/** @type {OutOfRange} */ each) => Math.round((100 * each.vanishing) / each.nonzero);
  return [
    item(
      isFine ? "fine" : "warning",
      [title.replace(/\.$/, "")],
      h("p", null, rest.join(" "), samples > 1 && ` That is the worst of ${counted(samples, "sample")}.`),
      h("div", { class: "precision-actions" }, convert, exclude.length > 0 && copy, colour),
    ),
    overflow.length > 0 &&
      item(
        overflow[0].kind === "mask" ? "note" : "warning",
        [`Overflow in ${counted(overflow.length, "tensor")}`],
        list(overflow, ({ largest }) => `up to ${largest.toExponential(1).replace("+", "")}`),
      ),
    report.to === "float16" && !overflow.length && item("fine", ["Nothing in the main graph overflows"]),
    vanish.length > 0 &&
      item(
        "note",
        [`Values vanish in ${counted(vanish.length, "tensor")}`],
        list(vanish, (each) => `${share(each)}% become zero`),
      ),
    item(
      "note",
      ["How to convert"],
      h(
        "code",
        null,
        report.conversion.split(/(?<=\()/).flatMap((part) => [part, h("wbr")]),
      ),
      notes.map((note) => h("p", null, note)),
    ),
  ].filter((each) => each !== false);
}
