/** The Run tab's rarer controls, in a row that a button opens. */

import { h, icon } from "viewer/shell/dom";

/** @param {Node[]} controls */
export function optionsRow(...controls) {
  const element = h("div", { id: "run-options", class: "run-options", hidden: true }, controls);
  const label = h("span", null, "Options");
  const button = h(
    "button",
    {
      class: "button",
      type: "button",
      title: "The runtime, the seed, typed values and lower precision",
      "aria-controls": element.id,
      "aria-expanded": "false",
      onclick: () => show(Boolean(element.hidden)),
    },
    label,
    icon("chevron-down"),
  );
  /** @param {boolean} isOpen */
  function show(isOpen) {
    element.hidden = !isOpen;
    button.ariaExpanded = String(isOpen);
  }
  // The browser cannot point at a hidden field that stops the run.
  element.addEventListener("invalid", () => show(true), true);
  /** @param {number} count The number of options that are set, which a closed row would hide. */
  function setCount(count) {
    label.textContent = count ? `Options (${count})` : "Options";
  }
  return { button, element, setCount, show };
}
