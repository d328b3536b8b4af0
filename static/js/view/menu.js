/** The View menu. It stays open while switches are tried. */

import { byId, h, icon, iconButton } from "viewer/shell/dom";
import { commandsOf } from "viewer/view/commands";
import { keyCaps, showHelp } from "viewer/view/help";

/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {ModelPage} page */
export function mountMenu(page) {
  const commands = commandsOf(page).flat();
  const items = commands.map(({ label, key, hint, run, isOn }) =>
    h(
      "button",
      {
        role: isOn ? "menuitemcheckbox" : "menuitem",
        title: hint,
        "aria-label": label,
        onclick() {
          run(page);
          if (!isOn) menu.hidePopover();
        },
      },
      icon("check"),
      h("span", null, label),
      key && keyCaps(key),
    ),
  );
  const groups = commandsOf(page).map((group) =>
    h(
      "div",
      { role: "group" },
      group.map((command) => items[commands.indexOf(command)]),
    ),
  );
  /** @type {HTMLElement} */
  const menu = h(
    "div",
    { id: "view-menu", popover: true, role: "menu", "aria-label": "View", onkeydown },
    groups,
  );
  const button = h(
    "button",
    {
      id: "view-button",
      class: "button",
      popovertarget: "view-menu",
      "aria-haspopup": "menu",
      title: "View (V)",
    },
    "View",
    icon("chevron-down"),
  );

  function showSwitches() {
    for (const [at, { isOn }] of commands.entries()) if (isOn) items[at].ariaChecked = String(isOn(page));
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

  menu.addEventListener("beforetoggle", () => {
    // Not sooner: a sandboxed frame reports each element that is added with it.
    items[0].autofocus = true;
    showSwitches();
    menu.style.right = `${Math.max(innerWidth - button.getBoundingClientRect().right, 0)}px`;
  });
  page.store.subscribe(() => menu.matches(":popover-open") && showSwitches());
  byId("view-slot").append(button, menu);
  byId("zoom-controls").append(iconButton("keyboard", "List the keys (?)", showHelp));
}
