/**
 * The buttons that cut the model at the selection or the trace, at the sizes that are being tried. Moving the
 * model's start or end joins the list of edits. "Cut out" makes a separate model, and leaves the list as it is.
 */

import { editFields } from "viewer/edit/dims";
import { addFrom } from "viewer/edit/offer";
import { kindOf } from "viewer/selection/parts";
import { h, icon } from "viewer/shell/dom";
import { showError, showNotice } from "viewer/shell/notices";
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
    const cut = { edit: "extract", ...part(), dims, shapes, input_values: values };
    if (label === "Cut out") openCut(page, cut);
    else addFrom(button, [cut]);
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

let isCutting = false;

/** Stores the cut as a model of its own, and goes to it. @param {ModelPage} page @param {import("viewer/backend/interface").Edit} cut */
async function openCut(page, cut) {
  if (isCutting || !page.backend.cut) return;
  isCutting = true;
  const waiting = h(
    "div",
    { class: "notice-body" },
    h("strong", null, "Making and verifying a copy"),
    h("progress"),
  );
  const notice = h("div", { class: "notice", role: "status" }, waiting);
  showNotice(notice);
  try {
    const { url } = await page.backend.cut(cut);
    addEventListener("pageshow", () => notice.remove(), { once: true });
    location.assign(`${url}?edited`);
  } catch (error) {
    showError("No copy was made", error);
  }
  isCutting = false;
}
