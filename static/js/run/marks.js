/** Shows a run on the graph: its shapes on the edges, badges for its problems, and its errors as colours. */

import { setBadges } from "viewer/overlay/badges";
import { setOverlay } from "viewer/overlay/overlay";
import { bodyBadges } from "viewer/run/bodies";
import { colourLayers, knownErrors } from "viewer/run/layers";
import { troublesOf } from "viewer/run/summary";
import { h, iconButton } from "viewer/shell/dom";
import { float } from "viewer/shell/floating";

/** @import { Badge } from "viewer/overlay/badges" */
/** @import { Report } from "viewer/run/types" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {ModelPage} page @param {string} id @param {Report} report @param {() => void} close */
export async function markRun(page, id, report, close) {
  await showShapes(page, id);
  const isWhole = !report.failure && !report.old?.failure;
  const text = isWhole ? "Shapes are from the run" : "Shapes are from the run, as far as it got";
  const note = h(
    "div",
    { id: "run-note", class: "stage-note" },
    text,
    iconButton("close", "Close the run", close),
  );
  float("top-right", note);
  setBadges(page, "run", badgesOf(report));
  const [error] = knownErrors(report.comparison);
  // The scale ends at the largest error, so mere rounding would look like a fault.
  const differs = report.comparison?.first_apart || report.comparison?.verdict !== "equal";
  if (report.comparison && error && differs) colourLayers(page, report.comparison, error);
}

/** @param {ModelPage} page */
export function unmarkRun(page) {
  document.getElementById("run-note")?.remove();
  setBadges(page, "run", null);
  setOverlay(page, "run", null);
}

/** @param {ModelPage} page @param {string} id The run's id, or empty to show the inferred shapes. */
export async function showShapes(page, id) {
  page.backend.useRun?.(id);
  await page.refresh(false);
  Reflect.get(page, "finder")?.refresh();
}

/** @param {Report} report */
function badgesOf(report) {
  /** @type {Map<string, Badge>} */
  const badges = new Map(bodyBadges(report));
  const first = report.comparison?.first_apart;
  const tone = report.comparison?.verdict === "equal" ? "note" : "warning";
  if (first)
    badges.set(first.node?.key ?? first.key, {
      tone,
      text: `The two ${report.is_one_model ? "runtimes" : "models"} first diverge here.`,
      label: "First divergence",
    });
  for (const { tone, title, event } of troublesOf(report).reverse()) {
    const key = (event.node ?? event.value)?.key;
    if (key)
      badges.set(key, { tone, text: `${title}: ${event.message}`, label: tone === "note" ? "" : title });
  }
  return badges;
}
