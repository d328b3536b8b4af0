/** The View menu. It stays open while switches are tried. */

import { byId, iconButton } from "viewer/shell/dom";
import { commandsOf } from "viewer/view/commands";
import { keyCaps, showHelp } from "viewer/view/help";
import { createMenu, menuItem } from "viewer/view/popup";

/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {ModelPage} page */
export function mountMenu(page) {
  const commands = commandsOf(page).flat();
  const items = commands.map(({ label, key, hint, run, isOn }) =>
    menuItem(
      label,
      {
        role: isOn ? "menuitemcheckbox" : "menuitem",
        title: hint,
        "aria-keyshortcuts": key,
        onclick() {
          run(page);
          if (!isOn) menu.hidePopover();
        },
      },
      key ? keyCaps(key) : undefined,
    ),
  );
  const groups = commandsOf(page).map((group) => group.map((command) => items[commands.indexOf(command)]));
  const { button, menu } = createMenu("View", groups);
  button.title = "View (V)";

  function showSwitches() {
    for (const [at, { isOn }] of commands.entries()) if (isOn) items[at].ariaChecked = String(isOn(page));
  }

  menu.addEventListener("beforetoggle", showSwitches);
  page.store.subscribe(() => menu.matches(":popover-open") && showSwitches());
  byId("view-slot").append(button, menu);
  byId("zoom-controls").append(iconButton("keyboard", "List the keys (?)", showHelp));
}
