/** Shows what the server is fetching for a model that was opened by address, and lets the user cancel it. */

import { tabVisible } from "viewer/backend/connection";
import { request } from "viewer/backend/request";
import { byId, h } from "viewer/shell/dom";
import { showError } from "viewer/shell/notices";
import { bytesText } from "viewer/text/figures";

/** @typedef {{name: string, done: number, total: number}} Transfer A total of 0 is unknown. */

const POLL_MS = 400;

/** @param {string} modelId */
export const cancelTransfer = (modelId) =>
  request(`api/models/${modelId}/transfer`, { method: "DELETE" }).catch((error) =>
    showError("That could not be cancelled", error),
  );

/** @param {string} title @param {() => unknown} cancel */
export function transferNotice(title, cancel) {
  const heading = h("strong", null, title);
  const bar = h("progress", { "aria-label": "Fetching" });
  const amount = h("p", { hidden: true });
  const element = h(
    "div",
    { id: "transfer", class: "notice" },
    h("div", { class: "notice-body" }, heading, bar, amount),
    h("button", { class: "button", type: "button", onclick: cancel }, "Cancel"),
  );
  /** @param {Transfer} transfer */
  function show({ name, done, total }) {
    heading.textContent = `Fetching ${name}`;
    amount.hidden = false;
    amount.textContent = total ? `${bytesText(done)} of ${bytesText(total)}` : bytesText(done);
    if (total) bar.value = done / total;
    else bar.removeAttribute("value");
  }
  return { element, show };
}

/** @param {string} modelId @param {(transfer: Transfer | null) => void} report @param {AbortSignal} [until] */
export async function pollTransfers(modelId, report, until) {
  while (!until?.aborted) {
    await tabVisible();
    report((await request(`api/models/${modelId}/transfer`).catch(() => null))?.transfer ?? null);
    await new Promise((rested) => setTimeout(rested, POLL_MS));
  }
}

/** Shows a notice whenever a transfer goes on for longer than one poll. @param {string} modelId */
export function followTransfers(modelId) {
  const { element, show } = transferNotice("", () => {
    element.remove();
    cancelTransfer(modelId);
  });
  let before = Number.POSITIVE_INFINITY;
  pollTransfers(modelId, (transfer) => {
    if (!transfer || transfer.done === transfer.total) element.remove();
    else {
      show(transfer);
      // Behind a modal dialog, such as the tensor view, the button could not be pressed.
      const place = document.querySelector("dialog:modal") ?? byId("notices");
      if (transfer.done > before && element.parentNode !== place) place.append(element);
    }
    before = transfer?.done ?? Number.POSITIVE_INFINITY;
  });
}
