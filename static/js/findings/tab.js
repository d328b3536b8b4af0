/** The Findings tab: every finding under its rule, with links into the graph. */

import { offerFix, offerToRemoveWaste } from "viewer/edit/fixes";
import { mark } from "viewer/findings/marks";
import { findingsOf } from "viewer/findings/source";
import { h, icon } from "viewer/shell/dom";
import { showError } from "viewer/shell/notices";
import { bytesText, counted } from "viewer/text/figures";

/** @import { Finding, Part, Report } from "viewer/findings/source" */
/** @import { ModelPage } from "viewer/shell/model_page" */

const FIRST_FEW = 4;
const MORE_AT_ONCE = 100;

/** @param {HTMLElement} element @param {ModelPage} page */
export function mountTab(element, page) {
  const source = findingsOf(page);

  /** @param {{currentTarget: HTMLButtonElement}} event */
  async function searchWeights({ currentTarget: button }) {
    const label = button.textContent;
    button.disabled = true;
    button.textContent = "Reading the weights…";
    try {
      show(await source.load(true));
      element.querySelector("summary")?.focus();
    } catch (error) {
      showError("The weights could not be searched", error);
      button.disabled = false;
      button.textContent = label;
    }
  }

  /** @param {Report} report */
  function show({ counts, findings, weights_read }) {
    const totals = Object.entries(counts).map(([severity, count]) => counted(count, severity));
    const title = "Reads every weight, looking for NaN, infinity and values too large for float16";
    const weights = weights_read
      ? h("span", { class: "finding-fix" }, "Weights searched for NaN, infinity and float16 overflow")
      : page.can.searchWeights &&
        h("button", { class: "button", title, onclick: searchWeights }, "Search the weights");
    const hasWorse = counts.error + counts.warning > 0;
    /** @type {Map<string, Finding[]>} */
    const rules = new Map();
    for (const each of findings) {
      const name = `${each.severity} ${each.rule}`;
      if (!rules.get(name)?.push(each)) rules.set(name, [each]);
    }
    element.replaceChildren(
      h(
        "div",
        { class: "findings-bar" },
        h("strong", { role: "status" }, totals.join(", ")),
        offerToRemoveWaste(page, findings),
        weights,
      ),
      ...[...rules.values()].map((group) => ruleOf(group, !hasWorse || group[0].severity !== "note", page)),
    );
    if (findings.length) return;
    const passed =
      "Nothing is wrong with the wiring, operators, shapes or data files, and nothing is wasted.";
    element.append(h("p", { class: "findings-none" }, icon("check"), passed));
  }

  return { refresh: async () => show(await source.load()) };
}

/** @param {Finding[]} findings Of one rule and severity. @param {boolean} open @param {ModelPage} page */
export function ruleOf(findings, open, page) {
  const [{ severity, title, rule }] = findings;
  const bytes = findings.reduce((sum, each) => sum + (each.bytes ?? 0), 0);
  const places = new Set(findings.flatMap(({ keys }) => keys)).size;
  const figures = [places > 1 && counted(places, "place"), bytes && `${bytesText(bytes)} in the file`];
  const fixes = [...new Set(findings.map(({ fix }) => fix))].filter(Boolean);
  const itemOf = (/** @type {Finding} */ { message, nodes, values }) =>
    h(
      "div",
      { class: "finding" },
      h("p", null, message),
      someOf(nodes.length ? nodes : values, "finding-places", (part) => linkTo(part, page)),
    );
  return h(
    "details",
    { class: "findings-rule", "data-rule": rule, open },
    h(
      "summary",
      null,
      icon("chevron-right"),
      mark(severity),
      h("h3", null, title),
      h("span", { class: "finding-fix" }, figures.filter(Boolean).join(", ")),
      h("code", null, rule),
      offerFix(page, rule),
    ),
    someOf(findings, "findings-list", itemOf),
    fixes.map((fix) => h("p", { class: "finding-fix" }, `Fix: ${fix}`)),
  );
}

/** @param {Part} part @param {ModelPage} page */
export function linkTo({ name, key, op_type }, page) {
  const props = { class: "finding-place", title: name || key, onclick: () => page.goTo(key) };
  const label = name || (op_type ? "" : "unnamed");
  return h(
    "button",
    props,
    op_type && h("b", null, op_type),
    label && h("span", null, h("bdi", null, label)),
  );
}

/**
 * Shows the first few items, and a button for more.
 * @template T @param {T[]} items @param {string} kind @param {(item: T) => HTMLElement} render
 */
export function someOf(items, kind, render) {
  const more = h("button", { class: "finding-more", onclick: () => extend(MORE_AT_ONCE) });
  const list = h("div", { class: kind }, more);
  let shown = 0;
  /** @param {number} count */
  function extend(count) {
    const added = items.slice(shown, shown + count).map(render);
    more.before(...added);
    shown += added.length;
    more.textContent = `${(items.length - shown).toLocaleString("en")} more`;
    if (shown < items.length) return;
    if (document.activeElement === more) (added[0].querySelector("button") ?? added[0]).focus();
    more.remove();
  }
  extend(items.length > FIRST_FEW + 1 ? FIRST_FEW : items.length);
  return list;
}
