/** The Run tab's choice of a runtime, and of a second one to compare it with. */

import { h } from "viewer/shell/dom";
import { showError } from "viewer/shell/notices";

/** @import { ModelPage } from "viewer/shell/model_page" */

/** The controls appear once the server has listed its runtimes. @param {ModelPage} page @param {() => void} onchange */
export function runtimeControls(page, onchange) {
  const isPair = page.isComparison;
  const own = h("select", { "aria-label": isPair ? "Runtime of the new model" : "Runtime", onchange });
  const other = h("select", {
    "aria-label": isPair ? "Runtime of the old model" : "Runtime to compare against",
    onchange,
  });
  const element = h("span", { class: "run-inputs" });
  const label = (/** @type {string} */ text, /** @type {Node} */ select) =>
    h("label", { class: "run-seed run-runtime" }, text, select);

  async function list() {
    /** @type {{name: string, title: string}[]} */
    const runtimes = await page.backend.query("run-runtimes");
    if (!runtimes.length) return;
    const options = () => runtimes.map(({ name, title }) => h("option", { value: name }, title));
    own.append(...options());
    other.append(...(isPair ? [] : [h("option", { value: "" }, "nothing")]), ...options());
    element.append(
      label(isPair ? "New model in" : "Run in", own),
      label(isPair ? "Old model in" : "against", other),
    );
  }
  const listed = list().catch((error) => showError("The runtimes could not be listed", error));

  return {
    element,
    changed: () => [own, other].filter(({ selectedIndex }) => selectedIndex > 0).length,
    params: () => ({ runtime: own.value, against_runtime: other.value }),
    /** @param {Record<string, string>} params */
    async restore({ runtime, against_runtime: against }) {
      await listed;
      if (runtime) own.value = runtime;
      if (against) other.value = against;
    },
  };
}
