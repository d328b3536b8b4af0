/** Writes and verifies the edited model, shows the result, and saves the file. */

import { compareModels } from "viewer/compare/choose";
import { lookOf, verdictOf } from "viewer/edit/result";
import { h, icon } from "viewer/shell/dom";
import { messageOf } from "viewer/shell/notices";

/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {ModelPage} page @param {HTMLElement} place Shows the progress and the result. Emptying it cancels the saving. */
export async function downloadDraft(page, place, verify = true) {
  const { drafts } = page.backend;
  if (!drafts || place.querySelector("progress")) return;
  /** @param {HTMLElement} element */
  function show(element) {
    place.replaceChildren(element);
    element.scrollIntoView({ block: "nearest" });
  }
  /** @param {"check" | "info" | "warning"} look @param {...import("viewer/shell/dom").Child} lines */
  const report = (look, ...lines) =>
    show(h("div", { class: `edit-${look}` }, icon(look), h("div", { class: "edit-report" }, ...lines)));
  /** @param {string} label @param {() => unknown} onclick */
  const action = (label, onclick) => h("button", { class: "edits-link", onclick }, label);

  const doing = verify ? "Writing a copy, checking it and running both models" : "Writing a copy";
  const waiting = h("label", null, doing, h("progress"));
  show(waiting);
  try {
    const made = await drafts.copy(verify);
    if (!waiting.isConnected) return;
    report(
      lookOf(made),
      verdictOf(made),
      h(
        "p",
        { class: "edits-links" },
        h("a", { class: "edits-link", href: made.url }, "Open the copy"),
        action("Compare with the original", () => compareModels(page, page.model.id, made.model.id)),
      ),
    );
    h("a", { href: made.download, download: true }).click();
  } catch (error) {
    if (!waiting.isConnected) return;
    const isRefused = /** @type {{code?: string}} */ (error).code === "not_verified";
    // The heading and the button say what the message's first and last sentences tell a command's user.
    const cause = messageOf(error).replace(
      /, so nothing was written| To write the copy all the same.*/gs,
      "",
    );
    report(
      "warning",
      h("p", null, h("strong", null, "Nothing was saved."), " ", h("span", null, cause)),
      isRefused && action("Download without verification", () => downloadDraft(page, place, false)),
    );
  }
}
