/** The menus and popovers under the buttons of the top bar. */

import { h, icon } from "viewer/shell/dom";

/** Keeps a popover under its button, wherever that has wrapped to. @param {HTMLElement} popover @param {HTMLElement} button */
export function hangUnder(popover, button) {
  function place() {
    const { bottom, right } = button.getBoundingClientRect();
    popover.style.setProperty("--top", `${bottom + 5}px`);
    popover.style.setProperty("--right", `${innerWidth - right}px`);
  }
  popover.classList.add("popup");
  popover.addEventListener("beforetoggle", place);
  addEventListener("resize", () => popover.matches(":popover-open") && place());
}

/**
 * @param {string} label
 * @param {Parameters<typeof h>[1]} props
 * @param {HTMLElement} [aside] Shown at the right, and no part of the item's name.
 */
export function menuItem(label, props, aside) {
  if (aside) aside.ariaHidden = "true";
  return h(
    "button",
    { role: "menuitem", tabindex: -1, ...props },
    icon("check"),
    h("span", null, label),
    aside,
  );
}

/**
 * Builds a button and its menu, whose ids are `name-button` and `name-menu`.
 * @param {string} label @param {HTMLElement[][]} groups
 */
export function createMenu(label, groups) {
  const [name, items] = [label.toLowerCase(), groups.flat()];

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const at = items.indexOf(/** @type {HTMLElement} */ (document.activeElement));
    const target = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (target !== undefined) items.at(target % items.length)?.focus();
    else if (event.key === "Escape" || event.key === "Tab") menu.hidePopover();
    else return;
    event.preventDefault();
  }

  /** @type {HTMLElement} */
  const menu = h(
    "div",
    { id: `${name}-menu`, class: "menu", popover: true, role: "menu", "aria-label": label, onkeydown },
    groups.map((group) => group.length > 0 && h("div", { role: "group" }, group)),
  );
  const button = h(
    "button",
    { id: `${name}-button`, class: "button menu-button", popovertarget: menu.id, "aria-haspopup": "menu" },
    label,
    icon("chevron-down"),
  );
  hangUnder(menu, button);
  // This is not set earlier, because a sandboxed iframe reports each element that is added with the
  // attribute.
  menu.addEventListener("beforetoggle", () => items[0].setAttribute("autofocus", ""));
  return { button, menu };
}
