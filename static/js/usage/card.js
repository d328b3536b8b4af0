/** The rows of "How to call it" in the model's inspector. The types match viewer/usage/facts.py. */

import { copyButton, visible } from "viewer/inspector/controls";
import { rows } from "viewer/inspector/items";
import { cachedQuery } from "viewer/panel/query_cache";
import { h, icon } from "viewer/shell/dom";
import { messageOf } from "viewer/shell/notices";

/** @import { Host } from "viewer/inspector/types" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * @typedef {{ topic: string, label: string, text: string, source: string, items?: string[] }} Fact
 * @typedef {{ facts: Fact[], notes: string[], advice?: string, example?: string }} Card
 */

const LONGEST_SIDE_LABEL = 16;

/** @param {ModelPage} page @param {Host} host @returns {Promise<HTMLElement[]>} */
export async function usageRows(page, host) {
  try {
    /** @type {[Card, Card, unknown]} */
    const [card, files] = await Promise.all([
      cachedQuery(page, "usage"),
      cachedQuery(page, "configuration"),
      page.addStyle("usage"),
    ]);
    const facts = [...card.facts, ...files.facts];
    const [sizes, others] = [true, false].map((is) => facts.filter(({ topic }) => (topic === "size") === is));
    return [
      ...(card.advice ? rows([{ type: "notice", tone: "warning", text: card.advice }], host) : []),
      ...group("Sizes that work, from the graph", sizes),
      ...card.notes.map(note),
      ...[...new Set(others.map((fact) => fact.source))].flatMap((source) =>
        group(
          titleOf(source),
          others.filter((fact) => fact.source === source),
        ),
      ),
      ...files.notes.map(note),
      ...(card.example ? [listing("ONNX Runtime script", card.example, "Copy script")] : []),
    ];
  } catch (error) {
    return [note(messageOf(error))];
  }
}

/** @param {string} source */
function titleOf(source) {
  if (source === "graph") return "Inputs and outputs, from the graph";
  return `From ${source.startsWith("metadata: ") ? "the " : ""}${source}`;
}

/** @param {string} title @param {Fact[]} facts */
function group(title, facts) {
  if (!facts.length) return [];
  return [h("div", { class: "ins-wide ins-note usage-source" }, visible(title)), ...facts.flatMap(factRows)];
}

/** @param {string} text */
const note = (text) => h("div", { class: "ins-wide ins-note" }, visible(text));

/** @param {Fact} fact */
function factRows({ topic, label, text, items }) {
  const layout = label.length > LONGEST_SIDE_LABEL ? " ins-stacked" : "";
  const row = h(
    "div",
    { class: `ins-row usage-fact${layout}`, "data-topic": topic },
    h("div", { class: "ins-label" }, visible(label)),
    h("div", null, visible(text)),
  );
  if (!items) return [row];
  const title = `All ${items.length.toLocaleString("en")} labels`;
  return [row, listing(title, items.join("\n"), "Copy labels")];
}

/** Builds a closed block of text, which can be copied without opening it. */
function listing(/** @type {string} */ title, /** @type {string} */ text, /** @type {string} */ copy) {
  const block = h("pre", { tabindex: 0, role: "group", "aria-label": title }, visible(text, true));
  return h(
    "div",
    { class: "ins-wide usage-listing" },
    h("details", { class: "ins-fold" }, h("summary", null, icon("chevron-right"), title), block),
    copyButton(copy, () => text),
  );
}
