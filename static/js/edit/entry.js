/** The buttons that start an edit. The forms load at the first click. */

import { h } from "viewer/shell/dom";
import { showError } from "viewer/shell/notices";

/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {unknown} error */
const fail = (error) => showError("The edits could not be shown", error);

/** @param {ModelPage} page @param {readonly string[]} keys The one key "" stands for the model. */
export function editButton(page, keys) {
  const onclick = () =>
    import("viewer/edit/forms/editor").then(({ openEditor }) => openEditor(page, keys)).catch(fail);
  const props = { class: "ins-button ins-edit", type: "button", onclick };
  return page.can.edit && keys.length > 0 && h("button", props, "Edit");
}

/** @param {ModelPage} page @param {readonly string[]} keep The nodes that stay in float32. */
export function float16Button(page, keep) {
  const onclick = () =>
    Promise.all([import("viewer/edit/forms/editor"), import("viewer/edit/forms/model_forms")])
      .then(([{ openEditor }, { toFloat16 }]) => openEditor(page, [""], toFloat16, { keep }))
      .catch(fail);
  return page.can.edit && h("button", { class: "button", onclick }, "Convert to float16");
}
