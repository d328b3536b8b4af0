/** Remembers a page's last run for as long as its browser tab is open, so that a reload shows it again. */

import { sameSizes } from "viewer/sizes/settings";

/** @import { Sizes } from "viewer/backend/interface" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @typedef {{id: string, params?: Record<string, string>, sizes: Sizes, seed: string, files: string[]}} Remembered `files` has their names. */

/** @param {ModelPage} page */
const keyOf = (page) => `viewer.run.${page.model.id}`;

/** @param {ModelPage} page @param {Remembered | null} run Null forgets the run. */
export function rememberRun(page, run) {
  try {
    if (run) sessionStorage.setItem(keyOf(page), JSON.stringify(run));
    else sessionStorage.removeItem(keyOf(page));
  } catch {
    // Storage is denied or full.
  }
}

/** Returns the last run, if it was made at the current sizes. @param {ModelPage} page @returns {Remembered | null} */
export function rememberedRun(page) {
  try {
    const run = JSON.parse(sessionStorage.getItem(keyOf(page)) ?? "null");
    return run && sameSizes(run.sizes, page.store.state) ? run : null;
  } catch {
    return null;
  }
}
