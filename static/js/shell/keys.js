/** The keyboard on a model's page. A new key is one row in KEYS, and one in docs/page.md. */

import { opening } from "viewer/canvas/camera";
import { pickModel, ZOOM_STEP } from "viewer/shell/controls";

/** @import { ModelPage } from "viewer/shell/model_page" */

const STEP_PX = 80;
const GLIDE = { glide: true };

/** @type {Record<string, (page: ModelPage, event: KeyboardEvent) => void>} */
const KEYS = {
  ArrowLeft: ({ stage }) => stage.scrollBy(-STEP_PX, 0, GLIDE),
  ArrowRight: ({ stage }) => stage.scrollBy(STEP_PX, 0, GLIDE),
  ArrowUp: ({ stage }) => stage.scrollBy(0, -STEP_PX, GLIDE),
  ArrowDown: ({ stage }) => stage.scrollBy(0, STEP_PX, GLIDE),
  PageUp: ({ stage }) => stage.scrollBy(0, STEP_PX - stage.size.height, GLIDE),
  PageDown: ({ stage }) => stage.scrollBy(0, stage.size.height - STEP_PX, GLIDE),
  Home: ({ stage }) => stage.picture && stage.move(opening(stage.picture.scene, stage.size), GLIDE),
  End: goToEnd,
  "+": ({ stage }) => stage.zoomBy(ZOOM_STEP),
  "=": ({ stage }) => stage.zoomBy(ZOOM_STEP),
  "-": ({ stage }) => stage.zoomBy(1 / ZOOM_STEP),
  0: ({ stage }) => stage.zoomBy(1 / stage.camera.zoom),
  f: ({ stage }) => stage.fit(),
  i: ({ side }) => side.toggle(),
  o: pickModel,
  Escape: (page) => page.select(""),
  Enter: openSelection,
  Backspace: goUp,
};

/** @param {ModelPage} page */
export function listenToKeys(page) {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented || isForTarget(event))
      return;
    const action = KEYS[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    if (!action) return;
    event.preventDefault();
    action(page, event);
  });
}

/** Whether the focused element has its own use for the key. @param {KeyboardEvent} event */
function isForTarget({ target, key }) {
  if (!(target instanceof Element)) return false;
  if (target.closest("input, textarea, select")) return true;
  if (key === "Enter") return target.closest("button, a, summary") !== null;
  return /^(Arrow|Page|Home|End)/.test(key) && target.closest("#side") !== null;
}

/** @param {ModelPage} page @param {KeyboardEvent} event */
function openSelection(page, event) {
  const box = page.stage.picture?.boxOf(page.store.state.selection);
  if (box?.enter && (event.shiftKey || !box.toggle)) page.enter(box.enter);
  else if (box?.key) page.toggle(box.key);
}

/** @param {ModelPage} page */
function goUp(page) {
  const outer = page.stage.picture?.scene.crumbs.at(-2);
  if (outer) page.enter(outer.root);
}

/** @param {ModelPage} page */
function goToEnd({ stage }) {
  const boxes = stage.picture?.scene.boxes;
  if (!boxes?.length) return;
  const last = boxes.reduce((lowest, box) => (box.y + box.h > lowest.y + lowest.h ? box : lowest));
  const { zoom } = stage.camera;
  stage.move(
    { x: last.x + last.w / 2, y: last.y + last.h - (stage.size.height / 2 - STEP_PX) / zoom, zoom },
    GLIDE,
  );
}
