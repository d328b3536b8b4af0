/**
 * Adds the Compare button to a model's page, or the marks and keys to a comparison. Loaded after the first
 * picture.
 */

import { byId, iconButton } from "viewer/shell/dom";
import { KEYS } from "viewer/shell/keys";
import { showError } from "viewer/shell/notices";

/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {ModelPage} page */
export async function mountCompare(page) {
  if (page.isComparison && !page.store.isLink) page.store.replace({ panel: "changes" });
  const isStored = page.can.showEditReport && (page.model.sides?.[1] ?? page.model).id;
  if (isStored && (Reflect.get(window, "boot").edit || new URLSearchParams(location.search).has("edited")))
    await (await import("viewer/edit/result")).mountResult(page);
  if (page.isComparison) return mountComparison(page);
  if (!page.can.compare) return;
  const choose = () =>
    import("viewer/compare/choose")
      .then(({ chooseOther }) => chooseOther(page))
      .catch((error) => showError("The models could not be listed", error));
  const button = iconButton("compare", "Compare with another model (Shift+O)", choose);
  button.id = "compare-button";
  byId("actions").prepend(button);
  KEYS.push({ section: "Page", keys: ["Shift+o"], does: "Compare with another model", run: choose });
}

/** @param {ModelPage} page */
async function mountComparison(page) {
  const [{ changesOf }] = await Promise.all([import("viewer/compare/changes"), page.addStyle("compare")]);
  const changes = changesOf(page);
  /** @param {number} by */
  function step(by) {
    if (page.store.state.panel !== "changes") page.store.replace({ panel: "changes" });
    changes.step(by);
  }
  KEYS.push(
    { section: "Move", keys: ["n"], does: "Go to the next change", run: () => step(1) },
    { section: "Move", keys: ["p"], does: "Go to the previous change", run: () => step(-1) },
  );
  const load = () => changes.load().catch((error) => showError("The changes could not be marked", error));
  page.onScene(load);
  await load();
}
