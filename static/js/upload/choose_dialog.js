/** The dialog that follows an upload of several models. */

import { h, iconButton } from "viewer/shell/dom";
import { modelRows } from "viewer/upload/model_rows";

/** @import { Listed } from "viewer/upload/library" */

/**
 * @param {Listed[]} models @param {string[]} unreadable Why each of the other models could not be read.
 * @param {string} [hint] Shown above several models.
 * @returns {Promise<Listed | undefined>}
 */
export async function chooseModel(
  models,
  unreadable,
  hint = "The others stay one click away, beside the model's name.",
) {
  /** @type {Listed | undefined} */
  let chosen;
  /** @param {Listed} model */
  const choose = (model) => {
    chosen = model;
    dialog.close();
  };
  const title = models.length > 1 ? `Choose one of ${models.length} models` : "One model could be read";
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { id: "choose-dialog", "aria-label": title },
    h(
      "header",
      null,
      h("h1", null, title),
      iconButton("close", "Close", () => dialog.close()),
    ),
    models.length > 1 && h("p", null, hint),
    modelRows(models, { choose }),
    unreadable.map((problem) => h("p", { class: "choose-problem" }, `Not kept: ${problem}`)),
  );
  document.body.appendChild(dialog).showModal();
  dialog.querySelector("a")?.focus();
  await new Promise((closed) => dialog.addEventListener("close", closed));
  dialog.remove();
  return chosen;
}
