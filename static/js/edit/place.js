/** Keeps the user's place while an edit changes the picture. An edit can rename, regroup or remove the selection. */

import { toAnchor, visibleArea } from "viewer/canvas/camera";
import { kindOf } from "viewer/selection/parts";
import { overlaps } from "viewer/shell/floating";
import { selectedKeys } from "viewer/state/view_state";

/** @import { Picture } from "viewer/canvas/picture" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** An edit that changes more parts is not about the selection. */
const MOST_NEARBY = 8;

/**
 * Notes where the user is. Returns the key that the next picture must show, and what to do when it arrives.
 * @param {ModelPage} page @param {string[]} changed The keys of the parts that differ.
 */
export function keepPlace({ stage, store }, changed) {
  const before = stage.picture;
  if (!before) return {};
  // Without a camera in the view state, the new picture would be shown at its opening position.
  if (!store.state.camera) store.replace({ camera: toAnchor(stage.camera, before) });
  const { selection } = store.state;
  const from = before.locate(selection);
  const isValue = (/** @type {string} */ key) => kindOf(key) === "value";
  const successors = changed.filter((key) => !before.locate(key) && isValue(key) === isValue(selection));
  const isNearby = changed.length <= MOST_NEARBY && !changed.includes(selection);
  const { camera } = stage;
  const isInSight = from && overlaps(from, visibleArea(camera, stage.size));

  /** @param {Picture} after */
  function arrive(after) {
    if (after.scene.revision === before?.scene.revision || store.state.selection !== selection) return;
    const keys = selectedKeys(store.state);
    const kept = keys.filter((key) => !before?.locate(key) || after.locate(key));
    const next = kept.includes(selection)
      ? selection
      : (kept.at(-1) ?? successors.find((key) => after.locate(key)));
    if (kept.length < keys.length) store.replace({ selection: next ?? "", selected: kept });
    const to = after.locate(next ?? "");
    if (!isInSight || !to) return;
    const moved = {
      ...camera,
      x: camera.x + to.x + to.w / 2 - from.x - from.w / 2,
      y: camera.y + to.y - from.y,
    };
    store.replace({ camera: toAnchor(moved, after) });
  }
  return { reveal: from && ((isNearby && successors[0]) || selection), arrive };
}
