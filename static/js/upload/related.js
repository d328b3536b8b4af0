/** The button beside the model's name that leads to the other models of its folder, archive or upload. */

import { byId, h, iconButton } from "viewer/shell/dom";
import { relatedModels } from "viewer/upload/library";
import { modelRows } from "viewer/upload/model_rows";
import { hangUnder } from "viewer/view/popup";

/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {ModelPage} page */
export async function mountRelated(page) {
  // The dialog that follows an upload uses this style sheet too.
  await page.addStyle("models");
  if (page.can.compare) void addButton(page);
}

/** @param {ModelPage} page */
async function addButton(page) {
  const { models } = await relatedModels(page.model.id).catch(() => ({ models: [] }));
  if (!models.length) return;
  const label = `Switch between these ${models.length} models`;
  const menu = h("nav", { id: "related-models", popover: true, "aria-label": label });
  const button = iconButton("chevron-down", label, () => undefined);
  button.id = "related-button";
  button.setAttribute("popovertarget", menu.id);
  hangUnder(menu, button);
  // The sizes are read only when someone looks.
  menu.addEventListener("beforetoggle", () => menu.append(modelRows(models, { current: page.model.id })), {
    once: true,
  });
  byId("breadcrumb").after(button, menu);
}
