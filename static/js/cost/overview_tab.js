/** The Overview tab: what is in the model, and what running it costs. */

import { decoderList } from "viewer/cost/decoder";
import { headline } from "viewer/cost/headline";
import { axesList, operatorList, precisionList } from "viewer/cost/lists";
import { cachedQuery } from "viewer/panel/query_cache";
import { h } from "viewer/shell/dom";

/** @param {HTMLElement} element @param {import("viewer/shell/model_page").ModelPage} page */
export async function mountTab(element, page) {
  await page.addStyle("overview");
  return {
    async refresh() {
      /** @type {import("viewer/cost/types").Overview} */
      const overview = await cachedQuery(page, "overview");
      element.replaceChildren(
        ...headline(overview, page),
        h(
          "div",
          { class: "overview-lists" },
          operatorList(overview, page),
          h(
            "div",
            null,
            decoderList(overview, page),
            precisionList(overview.precisions, page),
            axesList(overview, page),
          ),
        ),
      );
    },
  };
}
