/** On the comparison or the cut that an edit leads to: what was done, and the Download. */

import { doneKey } from "viewer/edit/offer";
import { byId, h, icon, iconButton } from "viewer/shell/dom";

/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {ModelPage} page */
export async function mountResult(page) {
  const edited = page.model.sides?.[1] ?? page.model;
  await page.addStyle("edit");
  const { done, warnings } = doneTo(page.model.id);
  const href = `api/models/${edited.id}/download`;
  /** @type {HTMLElement} */
  const bar = h(
    "section",
    { id: "edit-result", "aria-label": "The edited copy" },
    icon("check"),
    h(
      "p",
      null,
      done.join(" "),
      " ",
      h("span", null, "The original is unchanged."),
      warnings.map((warning) => h("em", null, warning)),
    ),
    page.model.sides &&
      h(
        "a",
        { class: "button", href: `m/${edited.id}`, title: `Open ${edited.name} alone` },
        "Open the copy",
      ),
    h(
      "a",
      { class: "button primary", href, download: true, title: edited.name },
      icon("download"),
      "Download",
    ),
    iconButton("close", "Dismiss", () => bar.remove()),
  );
  byId("middle").prepend(bar);
}

/** @param {string} comparisonId @returns {{done: string[], warnings: string[]}} */
function doneTo(comparisonId) {
  try {
    return JSON.parse(sessionStorage.getItem(doneKey(comparisonId)) ?? "");
  } catch {
    return { done: ["This is an edited copy."], warnings: [] };
  }
}
