/** The current change, with the old and the new side by side. */

import { h } from "viewer/shell/dom";
import { messageOf } from "viewer/shell/notices";

/** @import { Change, Changes } from "viewer/compare/changes" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * @typedef {{name: string, old: string | null, new: string | null, differs: boolean}} Row
 * @typedef {{rows: Row[], figures: [string, string][]}} Sides
 */

const HINT = "Choose a change to see the old and the new side by side. N and P step through them.";

/** @param {ModelPage} page @param {Changes} changes */
export function sideBySide(page, changes) {
  const element = h("div", { class: "changes-sides", role: "region", "aria-label": "Old and new" });
  let requests = 0;
  async function show() {
    const request = ++requests;
    const change = changes.report.changes[changes.current];
    element.ariaBusy = String(Boolean(change));
    if (!change) return element.replaceChildren(h("p", null, HINT));
    const asked = { change: changes.current, ...(changes.report.is_reading && { early: 1 }) };
    const content = await page.backend.query("changes", asked).then(
      (sides) => table(change, sides),
      (error) => h("p", { role: "alert" }, messageOf(error)),
    );
    if (request !== requests) return;
    element.ariaBusy = "false";
    const heading = h("h2", null, `${change.title} ${change.tone} `, h("code", null, change.name));
    element.replaceChildren(heading, content);
  }
  return { element, show };
}

/**
 * Builds the view of one change. An added or removed part has only one side.
 * @param {Change} change @param {Sides} sides
 */
function table({ tone }, { rows, figures }) {
  /** @type {("old" | "new")[]} */
  const columns = tone === "changed" ? ["old", "new"] : [tone === "added" ? "new" : "old"];
  const hasLabels = rows.some((row) => row.name) || !rows.length;
  const label = (/** @type {string} */ name) => hasLabels && h("th", { scope: "row" }, name);
  return h(
    "table",
    null,
    h("tr", null, hasLabels && h("td"), ...columns.map((side) => h("th", { scope: "col" }, side))),
    rows.map((row) =>
      h(
        "tr",
        { class: row.differs && "differs" },
        label(row.name),
        columns.map((side) => h("td", { class: side }, cellText(row[side]))),
      ),
    ),
    figures.map(([name, text]) => h("tr", null, label(name), h("td", { colspan: columns.length }, text))),
  );
}

/** Lets a type wrap before its shape, and not inside a dimension. @param {string | null} text */
const cellText = (text) =>
  text === null ? h("i", null, "none") : text.split(/(?=\[)/).flatMap((piece) => [h("wbr"), piece]);
