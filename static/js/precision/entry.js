/** The button that switches the Run tab to its precision check, which is loaded when it is first used. */

import { h } from "viewer/shell/dom";
import { showError } from "viewer/shell/notices";

/** @import { PrecisionMode } from "viewer/precision/mode" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {ModelPage} page @param {() => HTMLElement} runElement Returns the element that the check replaces. */
export function precisionButton(page, runElement) {
  /** @type {PrecisionMode | undefined} */
  let mode;
  async function open() {
    const [{ PrecisionMode }] = await Promise.all([
      import("viewer/precision/mode"),
      page.addStyle("precision"),
    ]);
    const run = runElement();
    mode ??= new PrecisionMode(page, () => {
      if (mode) mode.element.hidden = true;
      run.hidden = false;
      button.focus();
    });
    run.after(mode.element);
    run.hidden = true;
    mode.element.hidden = false;
    mode.element.querySelector("button")?.focus();
    await mode.controls.refresh();
  }
  const onclick = () => open().catch((error) => showError("The precision check could not be opened", error));
  const title = "Find the layers that float16, int8 or int4 would harm";
  const button = h("button", { class: "button", type: "button", title, onclick }, "Lower precision…");
  return button;
}
