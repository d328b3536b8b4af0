/** Detects that the server is unreachable, tells the user, and waits until the server is back. */

import { byId, h, icon } from "viewer/shell/dom";
import { showHint } from "viewer/shell/notices";

const RETRY_MS = 1000;
const TIMEOUT_MS = 5000;

/** @type {Promise<boolean> | undefined} */
let waiting;

/** Checks whether a proxy responded in place of the server. @param {Response} response */
export const isProxyError = ({ status, headers }) =>
  [502, 503].includes(status) && headers.get("Content-Type") !== "application/json";

/**
 * Waits until the server responds, and returns whether it was down. Call this after a request got no
 * response.
 */
export function reconnect() {
  waiting ??= awaitServer().finally(() => {
    waiting = undefined;
  });
  return waiting;
}

async function awaitServer() {
  if (await answers()) return false;
  const notice = h(
    "div",
    { id: "connection", class: "notice notice-error", role: "alert" },
    icon("warning"),
    h(
      "div",
      { class: "notice-body" },
      h("strong", null, "The server does not answer"),
      h("p", null, "Start viewer again at this address. The page will reconnect by itself."),
    ),
  );
  byId("notices").before(notice);
  do {
    await new Promise((rested) => setTimeout(rested, RETRY_MS));
    await tabVisible();
  } while (!(await answers()));
  notice.remove();
  // A visible error already tells the user what to repeat, so it is not replaced.
  if (!document.querySelector("#notices .notice")) showHint("The server is back");
  return true;
}

const answers = () =>
  fetch("health", { signal: AbortSignal.timeout(TIMEOUT_MS) }).then(
    (response) => !isProxyError(response),
    () => false,
  );

/** Resolves once the tab is visible. */
export async function tabVisible() {
  while (document.hidden)
    await new Promise((changed) => document.addEventListener("visibilitychange", changed, { once: true }));
}
