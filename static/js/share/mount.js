/** The Share button for a sender, and the sender's note for a reader. Loaded after the first picture. */

import { leftOutForReader } from "viewer/share/left_out";
import { may } from "viewer/shell/capabilities";
import { byId, h, icon, iconButton } from "viewer/shell/dom";
import { float } from "viewer/shell/floating";
import { showError } from "viewer/shell/notices";

/** @import { ModelPage } from "viewer/shell/model_page" */
/** @typedef {{note: string, weights: boolean, expires: number | null}} Shared */

/** @returns {Shared | undefined} */
const sharedTerms = () => Reflect.get(window, "boot")?.share;

/** @param {ModelPage} page */
export async function mountShare(page) {
  const shared = sharedTerms();
  const { sharing } = page.backend;
  if (shared) return showShared(page, shared);
  if (!sharing || !may.manage) return;
  await page.addStyle("share");
  byId("show-alone").before(shareButton(page, "share-button"));
}

/**
 * Returns a Share button, or nothing for someone who cannot share.
 * @param {ModelPage} page @param {string} id
 */
export function shareButton(page, id) {
  const { sharing } = page.backend;
  if (!sharing || !may.manage || sharedTerms()) return "";
  const button = h("button", { id, class: "button" }, icon("share"), "Share");
  let isOpening = false;
  button.onclick = async () => {
    if (isOpening || document.getElementById("share-dialog")) return;
    isOpening = true;
    try {
      await (await import("viewer/share/dialog")).openShareDialog(page, sharing);
    } catch (error) {
      showError("This view cannot be shared", error);
    }
    isOpening = false;
  };
  return button;
}

/** @param {ModelPage} page @param {Shared} shared */
async function showShared(page, shared) {
  const [{ terms }] = await Promise.all([import("viewer/share/links"), page.addStyle("share")]);
  const leftOut = leftOutForReader(page.firstState, Boolean(page.backend.tensor));
  const lines = [...leftOut, terms(shared)].map((line) => h("small", null, line));
  /** @type {HTMLElement} */
  const card = h(
    "aside",
    { id: "share-note", "aria-label": "From the sender", hidden: !shared.note && !leftOut.length },
    h("div", null, shared.note && h("p", null, shared.note), lines),
    iconButton("close", "Hide the note", () => card.toggleAttribute("hidden")),
  );
  float("top-right", card);
  const onclick = () => card.toggleAttribute("hidden");
  byId("show-alone").before(
    h(
      "button",
      { id: "shared-button", class: "button", title: terms(shared), onclick },
      icon("share"),
      "Shared",
    ),
  );
}
