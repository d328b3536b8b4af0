/** The button that makes an edited copy of the open model, and goes to its comparison with the original. */

import { request } from "viewer/backend/http";
import { h } from "viewer/shell/dom";
import { may } from "viewer/shell/may";
import { showError, showNotice } from "viewer/shell/notices";

/** @import { ModelPage } from "viewer/shell/model_page" */

/** @typedef {{edit: string} & Record<string, unknown>} Edit As docs/http-api.md describes it. */

let isEditing = false;

/** @param {ModelPage} page */
export const mayEdit = (page) =>
  may.manage && !page.backend.isEmbedded && !page.model.sides && !Reflect.get(window, "boot").share;

/**
 * False, which `h` leaves out, where the model cannot be edited.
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
  return mayEdit(page) && h("button", { class: "button edit-offer", type: "button", title, onclick }, label);
}

/** @param {ModelPage} page @param {Edit[] | (() => Edit[])} edits */
export async function applyEdits(page, edits) {
  if (isEditing) return;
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
    const body = JSON.stringify({ edits: typeof edits === "function" ? edits() : edits });
    const { url } = await request(`api/models/${page.model.id}/edits`, { method: "POST", body });
    addEventListener("pageshow", () => notice.remove(), { once: true });
    location.assign(`${url}?edited`);
  } catch (error) {
    showError("No copy was made", error);
  }
  isEditing = false;
}
