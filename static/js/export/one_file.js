/** Saves the one-file page, which opens at the current view. */

import { h } from "viewer/shell/dom";
import { showHint } from "viewer/shell/notices";
import { toFragment, viewOf } from "viewer/state/view_state";

const URL_LIFE_MS = 60_000;

/** @param {import("viewer/shell/model_page").ModelPage} page @param {boolean} weights */
export async function saveOneFile({ backend, store, model }, weights) {
  showHint("Making the page. A large model takes a minute.");
  const file = await backend.oneFile?.(viewOf(store.state), toFragment(store.state), weights);
  if (!file) return;
  const href = URL.createObjectURL(file);
  h("a", { href, download: `${model.name.replace(/\.\w+$/, "")}.html` }).click();
  setTimeout(() => URL.revokeObjectURL(href), URL_LIFE_MS);
  showHint(weights ? "Saved, with every weight in it" : "Saved, without weights");
}
