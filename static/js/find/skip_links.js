/** Moves the keyboard focus straight to the inspector, past the controls that lie before it. */

import { byId, h } from "viewer/shell/dom";
import { KEYS } from "viewer/shell/keys";

/** @param {import("viewer/shell/model_page").ModelPage} page */
export function mountSkipLinks({ side, stage }) {
  const inspector = byId("inspector");
  inspector.tabIndex = -1;
  function focusInspector() {
    if (byId("side").hidden) side.toggle();
    (inspector.querySelector("header") ?? inspector).focus();
  }
  const link = () => h("button", { class: "skip-link", onclick: focusInspector }, "Skip to the inspector");
  document.querySelector(".top-bar")?.prepend(link());
  stage.canvas.after(link());
  KEYS.push({
    section: "Page",
    keys: ["F6", "Shift+i"],
    does: "Focus the inspector, or the graph again",
    run: () => (inspector.contains(document.activeElement) ? stage.canvas.focus() : focusInspector()),
  });
}
