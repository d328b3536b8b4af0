/** The Export menu, loaded after the first picture. */

import { SECTIONS } from "viewer/export/items";
import { byId, h } from "viewer/shell/dom";
import { showError } from "viewer/shell/notices";
import { createMenu, menuItem } from "viewer/view/popup";

/** @import { Choices, Item } from "viewer/export/items" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {ModelPage} page */
export async function mountExport(page) {
  const sections = SECTIONS.map((items) => items.filter((item) => item.offered(page)));
  if (!sections.flat().length) return;
  await page.addStyle("menu");
  /** @type {Choices} */
  const choices = { onScreen: false, transparent: false };

  /** @param {Item} item */
  function buttonFor({ label, hint, run, switches }) {
    /** @param {{currentTarget: HTMLElement}} event */
    async function onclick({ currentTarget }) {
      if (switches) {
        choices[switches] = !choices[switches];
        currentTarget.ariaChecked = String(choices[switches]);
        return;
      }
      menu.hidePopover();
      try {
        await run?.(page, { ...choices });
      } catch (error) {
        showError("That could not be exported", error);
      }
    }
    const role = switches ? "menuitemcheckbox" : "menuitem";
    const props = { role, "aria-description": hint, "aria-checked": switches && "false", onclick };
    return menuItem(label, props, hint ? h("small", null, hint) : undefined);
  }

  const { button, menu } = createMenu(
    "Export",
    sections.map((section) => section.map(buttonFor)),
  );
  byId("view-slot").after(button, menu);
}
