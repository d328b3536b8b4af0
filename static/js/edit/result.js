/** The bar above an edited copy: what was changed, what verification found, and the Download button. */

import { byId, h, icon, iconButton } from "viewer/shell/dom";

/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * @typedef {object} Report The report that the server stored with the copy.
 * @property {string[]} done
 * @property {string[]} warnings
 * @property {keyof typeof VERDICTS} verdict
 * @property {string[]} verification
 * @property {string} size
 */

const VERDICTS = {
  verified: "Verified.",
  incomplete: "Not fully verified.",
  faulty: "The copy has a fault.",
  skipped: "Not verified.",
};

/** @type {Report} The report for a copy that was stored without one. */
const NO_REPORT = {
  done: ["This is an edited copy."],
  warnings: [],
  verdict: "skipped",
  verification: [],
  size: "",
};

/** @param {Report} report */
export const lookOf = ({ verdict, warnings }) =>
  verdict === "faulty" || warnings.length ? "warning" : verdict === "verified" ? "check" : "info";

/** Builds the lines that give the verdict, its grounds and the warnings. @param {Report} report */
export const verdictOf = ({ verdict, verification, warnings }) => [
  h("p", null, h("strong", null, VERDICTS[verdict]), " ", h("span", null, verification.join(" "))),
  ...warnings.map((warning) => h("em", null, warning)),
];

/** @param {ModelPage} page */
export async function mountResult(page) {
  const edited = page.model.sides?.[1] ?? page.model;
  await page.addStyle("edit");
  /** @type {Report} */
  const report = Reflect.get(window, "boot").edit ?? NO_REPORT;
  const { done, size } = report;
  const look = lookOf(report);
  const href = page.backend.modelFile?.(edited.id);
  /** @type {HTMLElement} */
  const bar = h(
    "section",
    { id: "edit-result", class: `edit-${look}`, "aria-label": "The edited copy" },
    icon(look),
    h(
      "div",
      { class: "edit-report", tabindex: 0 },
      h("p", null, done.join(" "), " ", h("span", null, `${size} The original is unchanged.`)),
      verdictOf(report),
    ),
    page.isComparison &&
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
