/** What can be done with the selection: copying its names, and ending or starting the model there. */

import { borderButtons } from "viewer/edit/cut";
import { copy, shortened } from "viewer/inspector/controls";
import { kindOf, nodeNames, tensorNames } from "viewer/selection/parts";
import { h, icon } from "viewer/shell/dom";
import { showHint } from "viewer/shell/notices";
import { counted } from "viewer/text/figures";

/** @import { ModelIndex } from "viewer/find/model_index" */
/** @import { ModelPage } from "viewer/shell/model_page" */

const NAMES = { tensor: tensorNames, node: nodeNames };

/** Returns the search index, once it has arrived. @param {ModelPage} page @returns {ModelIndex | undefined} */
export const indexOf = (page) => Reflect.get(page, "finder")?.index;

/**
 * Copies names, one on each line, and says what was copied.
 * @param {ModelPage} page @param {readonly string[]} keys @param {keyof typeof NAMES} noun
 */
export async function copyNames(page, keys, noun) {
  const index = indexOf(page);
  if (!index) return showHint("The model's names have not arrived yet. Try again in a moment.");
  const names = NAMES[noun](index, keys);
  if (!names.length) return showHint(`The selection has no named ${noun}, so nothing was copied.`);
  const isCopied = await copy(names.join("\n")).catch(() => false);
  const what = names.length === 1 ? shortened(names[0]) : counted(names.length, `${noun} name`);
  showHint(isCopied ? `Copied ${what}` : "The browser did not allow copying. Select the text instead.");
}

/**
 * Builds the row of buttons. One part has no button for node names, since its heading copies its name.
 * @param {ModelPage} page @param {readonly string[]} keys @param {string} [kind] What the inspector calls one part.
 */
export function actionsFor(page, keys, kind = "") {
  const parts = keys.filter(kindOf);
  // No node lies before these, so a cut there would be empty or the whole model.
  if (!parts.length || /^(Input|Initializer)/.test(kind)) return false;
  /** @param {keyof typeof NAMES} noun @param {string} label @param {string} title */
  function copying(noun, label, title) {
    const onclick = () => copyNames(page, parts, noun);
    const props = { class: "ins-button", type: "button", "aria-label": `Copy ${label.toLowerCase()}` };
    return h("button", { ...props, title, onclick }, icon("copy"), label);
  }
  const tensors = "Copy the names of the values, and of the outputs of nodes and groups (Ctrl+C)";
  const borders = borderButtons(page, parts);
  if (parts.length === 1) {
    const isValue = kindOf(parts[0]) === "value";
    const name = !isValue && copying("tensor", "Tensor name", "Copy the name of each output (Ctrl+C)");
    return (name || page.can.edit) && h("div", { class: "ins-actions" }, borders, name);
  }
  return h(
    "div",
    { class: "ins-actions" },
    page.can.edit && h("span", null, borders),
    h(
      "span",
      null,
      copying("tensor", "Tensor names", tensors),
      copying("node", "Node names", "Copy the names of the nodes, and of the values' producers"),
    ),
  );
}
