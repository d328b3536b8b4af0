/** Adds the list of selected parts, their marks on closed groups, and Ctrl+C. Loaded after the first picture. */

import { copyNames, indexOf } from "viewer/selection/actions";
import { hiddenCounts, paintHidden } from "viewer/selection/hidden";
import { SelectionList } from "viewer/selection/list";
import { kindOf } from "viewer/selection/parts";
import { byId } from "viewer/shell/dom";
import { KEYS } from "viewer/shell/keys";
import { sameSizes } from "viewer/sizes/settings";
import { selectedKeys } from "viewer/state/view_state";

/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {ModelPage} page */
export async function mountSelection(page) {
  const { store, stage } = page;
  await page.addStyle("selection");
  const list = new SelectionList(page);
  byId("side").prepend(list.element);
  let isMarked = false;

  function mark() {
    const [index, { picture }] = [indexOf(page), stage];
    const counts = index && picture && hiddenCounts(index, picture, selectedKeys(store.state));
    if (counts?.size)
      stage.dress("selection", (shown) =>
        shown === picture ? { layer: (frame) => paintHidden(frame, counts) } : {},
      );
    else if (isMarked) stage.dress("selection", null);
    isMarked = Boolean(counts?.size);
  }

  function follow() {
    list.show();
    mark();
  }

  store.subscribe((state, before) => {
    const isSame = state.selection === before.selection && String(state.selected) === String(before.selected);
    if (!isSame || !sameSizes(state, before)) follow();
  });
  page.events.addEventListener("index", follow);
  page.onScene(mark);
  list.show();
  KEYS.push({ section: "Page", keys: ["Ctrl+c"], does: "Copy the selection's tensor names", run: copyKey });
}

/** Copies the names, unless the key is meant for text or for a dialog. @param {ModelPage} page @param {KeyboardEvent} event */
function copyKey(page, { target, shiftKey }) {
  const keys = selectedKeys(page.store.state).filter(kindOf);
  const isField = target instanceof HTMLInputElement || target instanceof HTMLTextAreaElement;
  // A field of numbers does not tell what is selected in it.
  const mayHaveText =
    isField && (target.selectionStart === null || target.selectionStart !== target.selectionEnd);
  const isCovered = page.store.state.tensor || (target instanceof Element && target.closest("dialog"));
  if (!keys.length || shiftKey || mayHaveText || isCovered || String(getSelection())) return false;
  return copyNames(page, keys, "tensor");
}
