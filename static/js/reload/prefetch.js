/**
 * Prefetches the remaining modules into the browser's cache, because a browser never retries a failed import.
 */

import { reconnect } from "viewer/backend/connection";
import { untilStill } from "viewer/canvas/stillness";

const QUIET_MS = 3000;
const OF_OTHER_PAGES = /\/js\/(auth|standalone|start)\/|\/types\.js$/;

export async function prefetchModules() {
  await new Promise((rested) => setTimeout(rested, QUIET_MS));
  const { imports } = JSON.parse(document.querySelector("script[type=importmap]")?.textContent ?? "{}");
  for (const address of Object.values(imports ?? {})) {
    const { href, protocol } = new URL(address, document.baseURI);
    if (protocol === "data:" || OF_OTHER_PAGES.test(href) || performance.getEntriesByName(href).length)
      continue;
    await untilStill();
    const prefetch = () =>
      fetch(href, { priority: "low" })
        .then((response) => response.arrayBuffer())
        .catch(() => null);
    while (!(await prefetch()) && (await reconnect()));
  }
  document.body.dataset.modules = "prefetched";
}
