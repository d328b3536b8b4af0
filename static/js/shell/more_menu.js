/** Puts the top bar's rarely used buttons under one button, unless the window is wide. */

import { byId, iconButton } from "viewer/shell/dom";

const compact = matchMedia("(width < 1360px)");

export function moreButton() {
  const actions = byId("actions");
  const button = iconButton("more", "More", () => undefined);
  button.id = "more-button";
  button.setAttribute("popovertarget", actions.id);
  actions.addEventListener("beforetoggle", () => {
    actions.style.setProperty("--top", `${button.getBoundingClientRect().bottom + 5}px`);
  });
  actions.addEventListener("click", () => actions.popover && actions.hidePopover());
  for (const element of [button, actions]) {
    element.addEventListener("keydown", (event) => {
      // The browser closes the menu. The page's own Escape would prevent that, and clear the selection.
      if (event.key === "Escape" && actions.matches(":popover-open")) event.stopPropagation();
    });
  }
  function apply() {
    button.hidden = !compact.matches;
    actions.popover = compact.matches ? "auto" : null;
  }
  compact.addEventListener("change", apply);
  apply();
  return button;
}
