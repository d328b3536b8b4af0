/** The Export menu, loaded after the first picture. */

import { SECTIONS } from "viewer/export/items";
import { byId, h } from "viewer/shell/dom";
import { showError } from "viewer/shell/notices";
import { createMenu, menuItem } from "viewer/view/popup";

/** @import { Item } from "viewer/export/items" */
/** @import { Choices } from "viewer/export/switches" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {ModelPage} page */
export async function mountExport(page) {
  const sections = SECTIONS.map((items) => items.filter((item) => item.offered(page)));
  if (!sections.flat().length) return;
  await page.addStyle("menu");
  /** @type {Choices} */
  const choices = { onScreen: false, transparent: false, selection: false };
  /** @type {(() => void)[]} */
  const updates = [];

  /** @param {Item} item */
  function buttonFor({ label, hint, run, switches }) {
    if (switches) return switchFor(switches);
    async function onclick() {
      menu.hidePopover();
      try {
        await run?.(page, choices);
      } catch (error) {
        showError("That could not be exported", error);
      }
    }
    return menuItem(label, { "aria-description": hint, onclick }, hint ? h("small", null, hint) : undefined);
  }

  /** @param {import("viewer/export/switches").Switch} which */
  function switchFor({ name, label, applies }) {
    function update() {
      item.ariaChecked = String(choices[name]);
      item.ariaDisabled = String(!applies(page));
    }
    function onclick() {
      if (applies(page)) choices[name] = !choices[name];
      update();
    }
    const item = menuItem(label, { role: "menuitemcheckbox", onclick }, h("span", { class: "switch" }));
    updates.push(update);
    update();
    return item;
  }

  const { button, menu } = createMenu(
    "Export",
    sections.map((section) => section.map(buttonFor)),
  );
  menu.addEventListener("beforetoggle", () => {
    for (const update of updates) update();
  });
  byId("view-slot").after(button, menu);
}
