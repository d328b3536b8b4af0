/** The Overview tab: what is in the model, and what running it costs. */

import { sharedAnswer } from "viewer/answers/fresh";
import { headline } from "viewer/overview/headline";
import { axesList, operatorList, precisionList } from "viewer/overview/lists";
import { h } from "viewer/shell/dom";

/** @param {HTMLElement} element @param {import("viewer/shell/model_page").ModelPage} page */
export async function mountTab(element, page) {
  await page.addStyle("overview");
  return {
    async refresh() {
      /** @type {import("viewer/overview/types").Overview} */
      const overview = await sharedAnswer(page, "overview");
      element.replaceChildren(
        ...headline(overview, page),
        h(
          "div",
          { class: "overview-lists" },
          operatorList(overview.operators, page),
          h("div", null, precisionList(overview.precisions, page), axesList(overview.dynamic_axes, page)),
        ),
      );
    },
  };
}
