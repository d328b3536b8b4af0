/** Keeps a model's list of edits in the tab's session storage, so that it survives a reload. */

/** @import { History } from "viewer/edit/history" */

/** @param {string} modelId @returns {History | null} */
export function storedEdits(modelId) {
  try {
    return JSON.parse(sessionStorage.getItem(`viewer.edits.${modelId}`) ?? "null");
  } catch {
    return null;
  }
}

/** Returns false if storage is denied or full. @param {string} modelId @param {History} history */
export function storeEdits(modelId, history) {
  try {
    // An older list must not come back if this one does not fit.
    sessionStorage.removeItem(`viewer.edits.${modelId}`);
    if (history.lists[history.at].length)
      sessionStorage.setItem(`viewer.edits.${modelId}`, JSON.stringify(history));
    return true;
  } catch {
    return false;
  }
}
