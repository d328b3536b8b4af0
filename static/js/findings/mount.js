/** Shows findings outside their tab: as badges, as a count on the Answers button, and above the inspector. */

import { untilStill } from "viewer/canvas/stillness";
import { offerFix } from "viewer/edit/fixes";
import { boxShowing } from "viewer/find/marking";
import { mark } from "viewer/findings/marks";
import { findingsOf } from "viewer/findings/source";
import { setBadges } from "viewer/overlay/badges";
import { indexOf } from "viewer/panel/query_cache";
import { byId, h } from "viewer/shell/dom";

/** @import { Badge } from "viewer/overlay/badges" */
/** @import { Finding } from "viewer/findings/source" */
/** @import { ModelPage } from "viewer/shell/model_page" */

const MOST_SHOWN = 3;

/** @param {ModelPage} page */
export async function mountFindings(page) {
  const source = findingsOf(page);
  const count = h("span", { id: "findings-count" });
  const strip = h("section", { id: "findings-here", "aria-label": "Findings here", hidden: true });
  const all = () => source.report?.findings ?? [];
  let shown = "";

  function showSelected() {
    const here = all().filter(selectedBy(page));
    const content = JSON.stringify([here.length, here.slice(0, MOST_SHOWN).map(({ message }) => message)]);
    if (content === shown) return;
    shown = content;
    strip.hidden = !here.length;
    const onclick = () => page.store.push({ panel: "findings" });
    const rest = here.length - MOST_SHOWN;
    strip.replaceChildren(...here.slice(0, MOST_SHOWN).map((finding) => notice(finding, page)));
    if (rest > 0) strip.append(h("button", { class: "finding-more", onclick }, `${rest} more in Findings`));
  }

  function show() {
    const { error = 0, warning = 0 } = source.report?.counts ?? {};
    count.replaceChildren(
      ...(error ? [mark("error", error)] : []),
      ...(warning ? [mark("warning", warning)] : []),
    );
    setBadges(page, "findings", badgesOf(all()));
    showSelected();
    document.body.dataset.findings = source.report ? "ready" : "loading";
  }

  // The user did not request the findings, so only the Findings tab reports a failure and offers a retry.
  const load = () => untilStill().then(() => source.load().catch(() => {}));
  await page.addStyle("findings");
  byId("answers-button").append(count);
  byId("side").prepend(strip);
  source.addEventListener("change", show);
  page.store.subscribe((state, before) => state.selection !== before.selection && showSelected());
  page.events.addEventListener("index", showSelected);
  page.events.addEventListener("shapes", load);
  page.onScene(showSelected);
  show();
  load();
}

/**
 * Returns the badges. Errors come first in a report, so each box shows its most severe finding.
 * @param {Finding[]} findings
 */
function badgesOf(findings) {
  /** @type {Map<string, Badge>} */
  const badges = new Map();
  for (const { severity, message, keys } of findings) {
    for (const key of severity === "note" ? [] : keys) {
      if (!badges.has(key)) badges.set(key, { tone: severity, text: message });
    }
  }
  return badges;
}

/**
 * Returns the findings of the selection, and the findings whose badge is on its box.
 * @param {ModelPage} page
 */
function selectedBy(page) {
  const { selection } = page.store.state;
  const { picture } = page.stage;
  const index = indexOf(page);
  const box = picture?.indexOf(selection) ?? -1;
  const isOnBox = (/** @type {string} */ key) =>
    index && picture && box >= 0 && boxShowing(index, picture, index.find(key)) === box;
  return (/** @type {Finding} */ { severity, keys, values }) =>
    selection
      ? keys.includes(selection) ||
        values.some(({ key }) => key === selection) ||
        (severity !== "note" && keys.some(isOnBox))
      : !keys.length && severity !== "note";
}

/** @param {Finding} finding @param {ModelPage} page */
function notice({ rule, severity, title, message, fix }, page) {
  return h(
    "div",
    { class: "finding-notice", "data-severity": severity, "data-conflict": rule.endsWith("-conflict") },
    mark(severity),
    h(
      "div",
      null,
      h("h3", null, title),
      h("p", null, message),
      h("p", { class: "finding-fix" }, fix),
      offerFix(page, rule),
    ),
  );
}
