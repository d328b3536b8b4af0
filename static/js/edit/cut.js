/** The buttons that make a model of the selection or the trace. */

import { applyEdits } from "viewer/edit/offer";
import { h, icon } from "viewer/shell/dom";

/** @import { ModelPage } from "viewer/shell/model_page" */

/** @type {Record<string, string>} The field of `extract` that takes each kind of key. */
const FIELDS = { n: "nodes", m: "groups", g: "groups", f: "groups" };

/**
 * Builds the "Cut out" button for a node, group, subgraph or function.
 * @param {ModelPage} page @param {string} key
 */
export function cutSelectionButton(page, key) {
  const field = FIELDS[key.split(">").at(-1)?.[0] ?? ""];
  return (
    Boolean(field) && cutButton(page, "ins-button", "Make a model of this alone", () => ({ [field]: [key] }))
  );
}

/** @param {ModelPage} page @param {() => readonly string[]} trace */
export function cutTraceButton(page, trace) {
  return cutButton(page, "trace-button", "Make a model of the trace alone", () => ({ trace: trace() }));
}

/**
 * Builds a "Cut out" button. Returns false, which `h` skips, if the model cannot be edited.
 * @param {ModelPage} page @param {string} look @param {string} purpose @param {() => object} part
 */
function cutButton(page, look, purpose, part) {
  const onclick = () => applyEdits(page, [{ edit: "extract", ...part() }]);
  const props = { class: look, type: "button", title: `${purpose}, with its weights`, onclick };
  return page.can.edit && h("button", props, icon("cut"), "Cut out");
}
