/**
 * The Target tab: whether the model runs on a target, which nodes prevent that, and the lowest possible
 * opset.
 */

import { offerEdit } from "viewer/edit/offer";
import { linkTo, ruleOf, someOf } from "viewer/findings/tab";
import { setBadges } from "viewer/overlay/badges";
import { shapesSettled } from "viewer/panel/query_cache";
import { h, icon } from "viewer/shell/dom";
import { messageOf } from "viewer/shell/notices";
import { targetChooser } from "viewer/target/chooser";
import { deviceHeadline, fallbackList, fixesAndNotes } from "viewer/target/device";
import { mountPlacement } from "viewer/target/placement";

/** @import { Badge } from "viewer/overlay/badges" */
/** @import { Finding, Part } from "viewer/findings/source" */
/** @import { ModelPage } from "viewer/shell/model_page" */
/** @import { Partitions } from "viewer/target/types" */

/**
 * @typedef {{title: string, verdict: "yes" | "no" | "unknown", summary: string, convert_to?: number}} Verdict
 * @typedef {{op_type: string, opset: number, reason: string, nodes: Part[]}} Holder
 * @typedef {{summary: string, operators: Holder[]}} Lowest
 */

const WORDS = { yes: "Yes", no: "No", unknown: "Unknown" };
const INVITATION =
  "Choose a target. An installed runtime loads the model and runs it once, a release is judged by its " +
  "opset and IR version limits, a device shows which nodes fall back to the CPU, and a TOML file can describe any other.";

/** @param {HTMLElement} element @param {ModelPage} page */
export async function mountTab(element, page) {
  await Promise.all([page.addStyle("findings"), page.addStyle("target")]);
  const verdict = h("section", { class: "target-verdict", "aria-label": "Verdict", "aria-live": "polite" });
  const lowest = h("section", { class: "target-lowest", "aria-label": "Lowest opset" });
  const fixes = h("section", { class: "device-fixes", "aria-label": "Fixes" });
  const placement = mountPlacement(page);
  /** @type {HTMLElement | undefined} */
  let chooser;
  /** Counts the requests, so that an outdated response is ignored. */
  let asked = 0;

  /** @param {string} state @param {import("viewer/shell/dom").Child[]} content */
  function say(state, ...content) {
    verdict.dataset.verdict = state;
    verdict.replaceChildren(h("div", { class: "target-headline" }, ...content));
  }

  async function judge() {
    const { target, toml } = page.store.state;
    const request = ++asked;
    setBadges(page, "target", null);
    placement.show(null);
    fixes.replaceChildren();
    if (!target && !toml) return say("none", h("p", null, INVITATION));
    say("loading", h("div", { class: "spinner" }), h("p", null, "Trying the model on this target"));
    try {
      const answer = await page.backend.query("target", toml ? { toml } : { target });
      if (request === asked) show(answer.target, answer.findings, answer.partitions);
    } catch (error) {
      const retry = h("button", { class: "button", onclick: judge }, "Try again");
      if (request === asked) say("error", icon("warning"), h("p", null, messageOf(error)), retry);
    }
  }

  /** @param {Verdict} target @param {Finding[]} findings @param {Partitions} [report] */
  function show(target, findings, report) {
    const word = h("strong", { class: "target-word" }, WORDS[target.verdict]);
    const opset = target.convert_to;
    const offer = opset
      ? offerEdit(page, `Convert to opset ${opset}`, [{ edit: "convert_opset", opset }])
      : null;
    say(
      target.verdict,
      word,
      h("div", null, h("h3", null, target.title), h("p", null, target.summary)),
      offer,
    );
    if (report) {
      // The partitions are the answer, unless something stops the model altogether.
      if (target.verdict !== "no") verdict.replaceChildren();
      verdict.append(deviceHeadline(target.title, report, placement.chooser), fallbackList(report, page));
      fixes.replaceChildren(...fixesAndNotes(report, page));
      placement.show({ title: target.title, report });
    }
    for (const name of new Set(findings.map(({ rule }) => rule))) {
      verdict.append(
        ruleOf(
          findings.filter(({ rule }) => rule === name),
          true,
          page,
        ),
      );
    }
    setBadges(page, "target", badgesOf(findings));
  }

  page.store.subscribe(
    (state, before) => (state.target !== before.target || state.toml !== before.toml) && judge(),
  );
  // The panel refreshes only a visible tab, but the colours stay on the graph.
  page.events.addEventListener("shapes", () => {
    placement.show(null);
    if (!element.offsetParent) shapesSettled().then(judge);
  });
  return {
    async refresh() {
      const answer = await page.backend.query("target");
      lowest.replaceChildren(...lowestOf(answer.lowest_opset, page));
      if (!chooser) {
        chooser = targetChooser(page, answer);
        element.append(
          h("div", { class: "target" }, chooser, verdict, h("div", { class: "target-aside" }, fixes, lowest)),
        );
      }
      judge();
    },
  };
}

/**
 * Returns badges for the target's findings only, because the general findings already have badges.
 * @param {Finding[]} findings
 */
function badgesOf(findings) {
  /** @type {Map<string, Badge>} */
  const badges = new Map();
  for (const { rule, severity, message, keys } of findings) {
    for (const key of rule.startsWith("target-") ? keys : []) {
      if (!badges.has(key)) badges.set(key, { tone: severity, text: message });
    }
  }
  return badges;
}

/** @param {Lowest} lowest @param {ModelPage} page */
function lowestOf({ summary, operators }, page) {
  const rowOf = (/** @type {Holder} */ { op_type, opset, reason, nodes }) =>
    h(
      "details",
      { class: "target-holder" },
      h(
        "summary",
        null,
        icon("chevron-right"),
        h("code", null, `${op_type} ${opset}`),
        h("span", null, reason),
        h("small", null, `×${nodes.length.toLocaleString("en")}`),
      ),
      someOf(nodes, "finding-places", (part) => linkTo(part, page)),
    );
  return [h("h3", null, "Lowest opset"), h("p", null, summary), ...operators.map(rowOf)];
}
