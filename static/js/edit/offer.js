/** The button that makes an edited copy of the open model, and goes to its comparison with the original. */

import { h } from "viewer/shell/dom";
import { showError, showNotice } from "viewer/shell/notices";

/** @import { Edit } from "viewer/backend/interface" */
/** @import { ModelPage } from "viewer/shell/model_page" */

let isEditing = false;

/**
 * Builds a button that applies edits. Returns false, which `h` skips, if the model cannot be edited.
 * @param {ModelPage} page @param {string} label
 * @param {Edit[] | (() => Edit[])} edits A function is called at the click, and may throw a message for the user.
 */
export function offerEdit(page, label, edits) {
  const title = "Makes a copy and compares it with this model, which stays as it is";
  /** @param {Event} event */
  function onclick(event) {
    event.preventDefault();
    applyEdits(page, edits);
  }
  return page.can.edit && h("button", { class: "button edit-offer", type: "button", title, onclick }, label);
}

/** @param {ModelPage} page @param {Edit[] | (() => Edit[])} edits */
export async function applyEdits(page, edits) {
  if (isEditing || !page.backend.edit) return;
  isEditing = true;
  const waiting = h(
    "div",
    { class: "notice-body" },
    h("strong", null, "Making and verifying a copy"),
    h("progress"),
  );
  const notice = h("div", { class: "notice", role: "status" }, waiting);
  showNotice(notice);
  try {
    const { url } = await page.backend.edit(typeof edits === "function" ? edits() : edits);
    addEventListener("pageshow", () => notice.remove(), { once: true });
    location.assign(`${url}?edited`);
  } catch (error) {
    showError("No copy was made", error);
  }
  isEditing = false;
}
