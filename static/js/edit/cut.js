/** The buttons that make a model of the selection or the trace, at the sizes that are being tried. */

import { editFields } from "viewer/edit/dims";
import { applyEdits } from "viewer/edit/offer";
import { kindOf } from "viewer/selection/parts";
import { h, icon } from "viewer/shell/dom";
import { isSet, sizesText } from "viewer/sizes/settings";

/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * Builds the "Cut out" button for nodes, groups, subgraphs and functions, or else for several values.
 * @param {ModelPage} page @param {readonly string[]} keys
 */
export function cutSelectionButton(page, keys) {
  const [nodes, groups, values] = ["node", "group", "value"].map((kind) =>
    keys.filter((key) => kindOf(key) === kind),
  );
  if (nodes.length + groups.length)
    return cutButton(page, "Cut out", "Make a model of this alone", () => ({ nodes, groups }));
  const purpose = "Make a model of the nodes between these values";
  return values.length > 1 && cutButton(page, "Cut out", purpose, () => ({ between: values }));
}

/** Builds the buttons that end and start the model at the selection. @param {ModelPage} page @param {readonly string[]} keys */
export const borderButtons = (page, keys) => [
  cutButton(page, "End the model here", "Make a model that has this as its outputs", () => ({
    outputs: keys,
  })),
  cutButton(page, "Start it here", "Make a model of this and all that follows it", () => ({ inputs: keys })),
];

/** @param {ModelPage} page @param {() => readonly string[]} trace */
export function cutTraceButton(page, trace) {
  const purpose = "Make a model of the trace alone";
  return cutButton(page, "Cut out", purpose, () => ({ trace: trace() }), "trace-button");
}

/**
 * Returns false, which `h` skips, if the model cannot be edited.
 * @param {ModelPage} page @param {string} label @param {string} purpose @param {() => object} part
 * @returns {HTMLButtonElement | false}
 */
function cutButton(
  page,
  label,
  purpose,
  part,
  look = label === "Cut out" ? "ins-button ins-cut-out" : "ins-button",
) {
  if (!page.can.edit) return false;
  function onclick() {
    const { dims, shapes, values } = editFields(page.store.state);
    applyEdits(page, [{ edit: "extract", ...part(), dims, shapes, input_values: values }]);
  }
  // The button can outlast the sizes, so its title is written when it is needed.
  function describe() {
    const { state } = page.store;
    button.title = `${purpose}, with its weights${isSet(state) ? `, at ${sizesText(state)}` : ""}`;
  }
  const props = { class: look, type: "button", onclick, onpointerenter: describe, onfocus: describe };
  const button = h("button", props, label === "Cut out" && icon("cut"), label);
  describe();
  return button;
}
