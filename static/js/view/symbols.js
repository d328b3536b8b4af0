/** The legend of the picture's short names. It stands under the inspector, so it never covers the graph. */

import { byId, h, icon } from "viewer/shell/dom";

/** @import { LegendEntry } from "viewer/canvas/scene" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {ModelPage} page */
export function mountSymbols(page) {
  const list = h("dl", { tabindex: 0, "aria-label": "Symbols" });
  const summary = h("summary", null, icon("chevron-right"), "Symbols");
  const legend = h("details", { id: "symbols", open: true, hidden: true }, summary, list);
  byId("side").append(legend);
  let shown = "";
  page.onScene(({ scene }) => {
    const entries = scene.legend ?? [];
    if (JSON.stringify(entries) === shown) return;
    shown = JSON.stringify(entries);
    legend.hidden = !entries.length;
    list.replaceChildren(...entries.flatMap((entry) => rowOf(entry, page)));
  });
}

/** @param {LegendEntry} entry @param {ModelPage} page */
function rowOf({ name, text, key, note }, page) {
  const link = key && h("button", { type: "button", title: note, onclick: () => page.goTo(key) }, name);
  return [h("dt", null, link || name), h("dd", null, text)];
}
