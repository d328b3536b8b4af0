/** Saves the model as standalone HTML, which opens at the current view. */

import { saveFile } from "viewer/export/save_file";
import { showHint } from "viewer/shell/notices";
import { toFragment, viewOf } from "viewer/state/view_state";

/** @param {import("viewer/shell/model_page").ModelPage} page @param {boolean} weights */
export async function saveStandaloneHtml({ backend, store, model }, weights) {
  showHint("Making the page. A large model takes a minute.");
  const file = await backend.standaloneHtml?.(viewOf(store.state), {
    fragment: toFragment(store.state),
    weights,
  });
  if (!file) return;
  saveFile(file, `${model.name.replace(/\.\w+$/, "")}.html`);
  showHint(weights ? "Saved, with every weight in it" : "Saved, without weights");
}
