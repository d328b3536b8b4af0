/** The Share button for a sender, and the sender's note for a reader. Loaded after the first picture. */

import { may } from "viewer/shell/capabilities";
import { byId, h, icon, iconButton } from "viewer/shell/dom";
import { float } from "viewer/shell/floating";
import { showError } from "viewer/shell/notices";

/** @import { ModelPage } from "viewer/shell/model_page" */
/** @typedef {{note: string, weights: boolean, expires: number | null}} Shared */

/** @param {ModelPage} page */
export async function mountShare(page) {
  /** @type {Shared | undefined} */
  const shared = Reflect.get(window, "boot")?.share;
  const { sharing } = page.backend;
  if (shared) return showShared(page, shared);
  if (!sharing || !may.manage) return;
  await page.addStyle("share");
  const button = h("button", { id: "share-button", class: "button" }, icon("link"), "Share");
  button.onclick = async () => {
    try {
      const { openShareDialog } = await import("viewer/share/dialog");
      if (!document.getElementById("share-dialog")) await openShareDialog(page, sharing);
    } catch (error) {
      showError("This view cannot be shared", error);
    }
  };
  byId("actions").before(button);
}

/** @param {ModelPage} page @param {Shared} shared */
async function showShared(page, shared) {
  const [{ terms }] = await Promise.all([import("viewer/share/links"), page.addStyle("share")]);
  /** @type {HTMLElement} */
  const card = h(
    "aside",
    { id: "share-note", "aria-label": "From the sender", hidden: !shared.note },
    h("div", null, shared.note && h("p", null, shared.note), h("small", null, terms(shared))),
    iconButton("close", "Hide the note", () => card.toggleAttribute("hidden")),
  );
  float("top-right", card);
  const onclick = () => card.toggleAttribute("hidden");
  byId("actions").before(
    h("button", { class: "button", title: terms(shared), onclick }, icon("link"), "Shared"),
  );
}
