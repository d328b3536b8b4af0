/** The progress bar of a task, with the step that it has reached. */

import { h } from "viewer/shell/dom";

/** @param {string} label */
export function taskProgress(label) {
  const bar = h("progress", { "aria-label": label });
  const doing = h("p", null, "Starting");
  /** @param {number} share @param {string} text */
  function onProgress(share, text) {
    if (share) bar.value = share;
    doing.textContent = text;
  }
  return { elements: [bar, doing], onProgress };
}
