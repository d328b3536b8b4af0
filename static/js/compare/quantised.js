/** The error of each quantised weight against its float source, as a list and as colours on the graph. */

import { setOverlay } from "viewer/overlay/overlay";
import { h } from "viewer/shell/dom";
import { counted, errorText } from "viewer/text/figures";

/** @import { ModelPage } from "viewer/shell/model_page" */
/** @typedef {{name: string, nodes: string[], source: string | null, relative_error: number | null}} Row */

const LISTED = 5;

/** Builds lines for the summary. There are none without quantised weights. @param {ModelPage} page */
export async function quantisedLines(page) {
  /** @type {Row[]} */
  const rows = await page.backend.query("quantised");
  const paired = rows.filter((row) => row.source);
  if (!paired.length) return [];
  /** @param {Row} row */
  const line = ({ name, nodes, relative_error: error }) =>
    h(
      "button",
      { class: "changes-theme changes-weight", title: name, onclick: () => page.goTo(nodes[0]) },
      h("span", { class: "change-name" }, h("bdi", null, name)),
      h("span", null, error === null ? "not finite" : errorText(error)),
    );
  const label = `Colour by ${counted(paired.length, "weight")}`;
  return [
    h("h2", null, "Worst quantised weights"),
    ...paired.slice(0, LISTED).map(line),
    h("p", null, h("button", { class: "button", onclick: () => colour(page, rows) }, label)),
  ];
}

/** @param {ModelPage} page @param {Row[]} rows The worst come first. */
function colour(page, rows) {
  /** @type {Map<string, number | null>} */
  const values = new Map();
  for (const row of rows)
    for (const key of row.nodes) if (!values.has(key)) values.set(key, row.relative_error);
  const note = "The relative error against the float weight. A closed box shows the largest inside it.";
  setOverlay(page, "quantised", {
    title: "Weight error",
    kind: "number",
    values,
    format: errorText,
    combine: "max",
    note,
  });
}
