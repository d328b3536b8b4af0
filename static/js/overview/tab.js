/** The Overview tab: what is in the model, and what running it costs. */

import { sharedAnswer } from "viewer/answers/fresh";

/** @param {HTMLElement} element @param {import("viewer/shell/model_page").ModelPage} page */
export function mountTab(element, page) {
  return {
    async refresh() {
      element.textContent = JSON.stringify(await sharedAnswer(page, "overview"));
    },
  };
}
