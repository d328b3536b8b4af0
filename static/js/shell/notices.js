/** Shows the page's state, errors, hints and progress. */

import { may } from "viewer/shell/capabilities";
import { byId, h, icon, iconButton } from "viewer/shell/dom";

const HINT_MS = 2500;

/** @param {"empty" | "loading" | "ready" | "error"} state */
export function setPageState(state) {
  document.body.dataset.state = state;
}

/** @param {unknown} error */
export function messageOf(error) {
  if (error instanceof TypeError && /dynamically imported module|module script/.test(error.message))
    return "This part of the page did not arrive. Reload the page once the server is running.";
  return error instanceof Error ? error.message : String(error);
}

/** Shows a notice in place of the last. @param {HTMLElement} notice */
export function showNotice(notice) {
  byId("notices").replaceChildren(notice);
}

/** Shows an error, which stays until the user dismisses it. @param {string} title @param {unknown} error */
export function showError(title, error) {
  /** @type {HTMLElement} */
  const notice = h(
    "div",
    { class: "notice notice-error", role: "alert" },
    icon("warning"),
    h("div", { class: "notice-body" }, h("strong", null, title), h("p", null, messageOf(error))),
    iconButton("close", "Dismiss", () => notice.remove()),
  );
  showNotice(notice);
}

/** Shows a hint, which disappears after a short time. @param {string} text */
export function showHint(text) {
  const notice = h("div", { class: "notice notice-hint" }, text);
  showNotice(notice);
  setTimeout(() => notice.remove(), HINT_MS);
}

/** Shows a message in place of the picture. @param {string} title @param {string} message */
export function showPlaceholder(title, message) {
  const placeholder = byId("placeholder");
  placeholder.hidden = false;
  placeholder.replaceChildren(
    h("h1", null, title),
    h("p", null, message),
    may.manage ? h("a", { class: "button", href: "./?start" }, "Open another model") : "",
  );
}
