/** What a click, a double-click or a dragged rectangle on the canvas does. */

import { keysWithin } from "viewer/canvas/marquee";
import { listenToPointer } from "viewer/canvas/pointer";
import { adding, MOST_SELECTED, toggling } from "viewer/state/selection";

/** @import { Hit } from "viewer/canvas/hit" */
/** @import { Box } from "viewer/canvas/scene" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {ModelPage} page */
export function listenToClicks(page) {
  listenToPointer(page.stage, {
    click: (hit, event) => click(page, hit, event),
    enclose: (area) =>
      page.stage.picture && page.selectAll(adding(page.store.state, keysWithin(page.stage.picture, area))),
    doubleClick: ({ box }, event) => {
      if (box?.enter && (event.shiftKey || !box.toggle)) page.enter(box.enter);
      else if (box) press(page, box);
    },
  });
}

/**
 * Presses a box's button. On a collapsed stack, that unrolls the repeat group around it.
 * @param {ModelPage} page @param {Box} box
 */
function press(page, box) {
  const { key = "", parent = -1 } = box;
  const around = page.stage.picture?.scene.boxes[parent];
  if (around?.picker && around.key === key)
    import("viewer/view/repeat_groups").then(({ toggleUnrolled }) => toggleUnrolled(page, around));
  else page.toggle(key);
}

/** @param {ModelPage} page @param {Hit | undefined} hit @param {MouseEvent} event */
function click(page, hit, { shiftKey, ctrlKey, metaKey }) {
  const keys = hit?.values ?? (hit?.key ? [hit.key] : []);
  const otherEnd = page.stage.picture?.scene.boxes[hit?.box?.jump ?? -1];
  if (hit?.box && hit.part === "toggle") press(page, hit.box);
  else if (shiftKey || ctrlKey || metaKey) keys.length && page.selectAll(toggling(page.store.state, keys));
  else if (hit && otherEnd) page.store.push({ selection: hit.key, camera: page.lookAt(otherEnd, true) });
  else page.selectAll(keys.length > MOST_SELECTED ? keys.slice(0, 1) : keys, keys[0] ?? "");
}
