/** The list of keys, made from the table that handles them. */

import { h, iconButton } from "viewer/shell/dom";
import { KEYS } from "viewer/shell/keys";

/** @type {Record<string, string>} */
const CAPS = {
  ArrowLeft: "←",
  ArrowUp: "↑",
  ArrowDown: "↓",
  ArrowRight: "→",
  PageUp: "PgUp",
  PageDown: "PgDn",
  Escape: "Esc",
  Ctrl: /Mac/.test(navigator.platform) ? "⌘" : "Ctrl",
};

/** @param {string} name As in KEYS. */
export function keyCaps(name) {
  const parts = name
    .split(/\+(?=.)/)
    .map((part) => CAPS[part] ?? (part.length === 1 ? part.toUpperCase() : part));
  return h("kbd", null, parts.join("+"));
}

export function showHelp() {
  const sections = [...new Set(KEYS.map((row) => row.section))].map((section) =>
    h(
      "section",
      null,
      h("h3", null, section),
      h(
        "dl",
        null,
        KEYS.filter((row) => row.section === section).map(({ keys, does }) =>
          h("div", null, h("dt", null, does), h("dd", null, keys.map(keyCaps))),
        ),
      ),
    ),
  );
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    {
      id: "help",
      "aria-label": "Keys",
      onclose: () => dialog.remove(),
      // The dialog's contents fill it, so only a click on the backdrop has the dialog as its target.
      onclick: (event) => event.target === dialog && dialog.close(),
      onkeydown: (event) => event.key === "?" && dialog.close(),
    },
    h(
      "header",
      null,
      h("h2", null, "Keys"),
      iconButton("close", "Close", () => dialog.close()),
    ),
    h("div", { class: "help-sections" }, sections),
  );
  document.body.append(dialog);
  dialog.showModal();
}
