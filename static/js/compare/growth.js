/** The change in size, parameters and MACs, for the summary of a comparison. */

import { h } from "viewer/shell/dom";

/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {ModelPage} page */
export async function growthLines(page) {
  /** @type {{title: string, old: string, new: string, change: string, note: string}[]} */
  const rows = await page.backend.query("growth");
  const table = h(
    "table",
    { class: "changes-growth", "aria-label": "Size, parameters and MACs" },
    ...rows.map((row) =>
      h(
        "tr",
        null,
        h("th", { scope: "row" }, row.title),
        h("td", null, row.change === "no change" ? row.new : `${row.old} → ${row.new}`),
        h("td", null, row.change),
      ),
    ),
  );
  return [
    h("h2", null, "Size and cost"),
    table,
    ...rows.filter((row) => row.note).map((row) => h("p", { class: "changes-note" }, row.note)),
  ];
}
