/** The button that adds ready-made edits, such as the fix for a finding, to the list of edits. */

import { h } from "viewer/shell/dom";
import { showError } from "viewer/shell/notices";

/** @import { Edit } from "viewer/backend/interface" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * Builds a button that adds edits as one step. Returns false, which `h` skips, if the model cannot be edited.
 * @param {ModelPage} page @param {string} label
 * @param {Edit[] | (() => Edit[])} edits A function is called at the click, and may throw a message for the user.
 */
export function offerEdit(page, label, edits) {
  if (!page.can.edit) return false;
  const title = "Adds this to the list of edits. The original stays as it is";
  /** @param {Event} event */
  function onclick(event) {
    event.preventDefault();
    addFrom(button, edits);
  }
  const button = h("button", { class: "button edit-offer", type: "button", title, onclick }, label);
  return button;
}

/** Adds a button's edits, or shows why they are refused. @param {HTMLElement} button @param {Edit[] | (() => Edit[])} edits */
export async function addFrom(button, edits) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  try {
    const { add } = await import("viewer/edit/list");
    await add(typeof edits === "function" ? edits() : edits);
    /** @type {HTMLElement | null} */ (button.closest(":popover-open"))?.hidePopover();
  } catch (error) {
    showError("That edit was refused", error);
  }
  button.ariaDisabled = null;
}
