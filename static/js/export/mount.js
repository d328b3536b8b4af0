/** The Export menu, loaded after the first picture. */

import { SECTIONS } from "viewer/export/items";
import { byId, h, icon } from "viewer/shell/dom";
import { showError } from "viewer/shell/notices";

/** @import { Choices, Item } from "viewer/export/items" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {ModelPage} page */
export async function mountExport(page) {
  const sections = SECTIONS.map((items) => items.filter((item) => item.offered(page)));
  if (!sections.flat().length) return;
  await page.addStyle("export");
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
    return h(
      "button",
      { role, "aria-label": label, "aria-checked": switches && "false", onclick },
      icon("check"),
      h("span", null, label),
      hint && h("small", null, hint),
    );
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const at = items.indexOf(/** @type {HTMLButtonElement} */ (document.activeElement));
    const target = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (target !== undefined) items.at(target % items.length)?.focus();
    else if (event.key === "Escape") menu.hidePopover();
    else return;
    event.preventDefault();
  }

  /** @type {HTMLElement} */
  const menu = h(
    "div",
    { id: "export-menu", popover: true, role: "menu", "aria-label": "Export", onkeydown },
    sections.map((section) => section.length > 0 && h("div", { role: "group" }, section.map(buttonFor))),
  );
  const items = [...menu.querySelectorAll("button")];
  const button = h(
    "button",
    { id: "export-button", class: "button", popovertarget: "export-menu", "aria-haspopup": "menu" },
    "Export",
    icon("chevron-down"),
  );
  items[0].autofocus = true;
  menu.addEventListener("beforetoggle", () => {
    menu.style.right = `${Math.max(innerWidth - button.getBoundingClientRect().right, 0)}px`;
  });
  byId("view-slot").after(button, menu);
}
