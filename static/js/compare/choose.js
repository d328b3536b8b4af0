/** The dialogs that start a comparison: one to choose the other model, and one after a model is dropped. */

import { h, icon, iconButton } from "viewer/shell/dom";
import { setPageState, showError } from "viewer/shell/notices";
import { bytesText } from "viewer/text/figures";
import { listModels } from "viewer/upload/library";
import { leaveFor, pickAnother, settle } from "viewer/upload/upload";

/** @import { ModelPage } from "viewer/shell/model_page" */
/** @import { Added, Listed } from "viewer/upload/library" */

/** Goes to the comparison of the models with these ids. @param {ModelPage} page @param {string} old @param {string} next */
export async function compareModels({ backend }, old, next) {
  if (!backend.compare) return;
  setPageState("loading");
  try {
    leaveFor((await backend.compare(old, next)).url);
  } catch (error) {
    settle(true);
    showError("These models could not be compared", error);
  }
}

/** @param {ModelPage} page */
export async function chooseOther(page) {
  const { id, name } = page.model;
  const { models } = await listModels();
  const others = models.filter((model) => model.id !== id && model.kind !== "comparison");
  const pick = () => pickAnother((added) => compareModels(page, id, added.id));
  /** @param {Listed} model */
  const row = (model) =>
    h(
      "button",
      { onclick: () => compareModels(page, id, model.id) },
      icon("file"),
      h("span", { title: model.name }, model.name),
      h("small", { class: "compare-place", title: model.folder }, model.folder),
      h("small", null, model.size === null ? "" : bytesText(model.size)),
    );
  await ask(
    page,
    "Compare with another model",
    h("p", null, h("strong", null, name), " is the old one. Choose the new one; you can swap them later."),
    h("button", { class: "button primary", autofocus: true, onclick: pick }, icon("upload"), "Choose a file"),
    others.length > 0 && h("div", { class: "compare-models" }, others.map(row)),
  );
}

/** @param {ModelPage} page @param {Added} added */
export async function offerToCompare(page, added) {
  const { id, name } = page.model;
  await ask(
    page,
    added.name,
    h("p", null, "Open it alone, or see what changed since ", h("strong", null, name), "."),
    h(
      "footer",
      null,
      h(
        "button",
        { class: "button", onclick: () => compareModels(page, id, added.id) },
        "Compare with this one",
      ),
      h("button", { class: "button primary", autofocus: true, onclick: () => leaveFor(added.url) }, "Open"),
    ),
  );
}

/**
 * Shows a dialog that closes when any of its buttons is pressed.
 * @param {ModelPage} page @param {string} title @param {(Node | false)[]} content
 */
async function ask(page, title, ...content) {
  await page.addStyle("compare");
  document.getElementById("compare-dialog")?.remove();
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    {
      id: "compare-dialog",
      "aria-label": title,
      onclose: () => dialog.remove(),
      onclick: (event) => event.target.closest("button") && dialog.close(),
    },
    h(
      "header",
      null,
      h("h1", null, title),
      iconButton("close", "Close", () => dialog.close()),
    ),
    content,
  );
  document.body.appendChild(dialog).showModal();
}
