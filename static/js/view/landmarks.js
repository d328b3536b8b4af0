/** Finds the same place again after a picture has been laid out anew. */

import { centredOn, filled, nearestKey, visibleArea } from "viewer/canvas/camera";
import { ancestorsOf } from "viewer/canvas/frames";

/** @import { Camera, Point } from "viewer/canvas/camera" */
/** @import { Picture } from "viewer/canvas/picture" */
/** @import { Rect } from "viewer/canvas/scene" */
/** @import { Stage } from "viewer/canvas/stage" */

/** @param {Rect} outer @param {Point} point */
export const holds = (outer, { x, y }) =>
  outer.x <= x && x <= outer.x + outer.w && outer.y <= y && y <= outer.y + outer.h;

/**
 * Returns the selection if it is drawn, or else the box nearest the middle of the window.
 * @param {Stage} stage
 */
export function focusedKey({ picture, camera, selected }) {
  if (!picture) return "";
  return picture.locate(selected.key) ? selected.key : nearestKey(camera, picture);
}

/**
 * Keeps the first landmark that both pictures show where it is in the window, or brings it there.
 * @param {Stage} stage @param {Picture} before @param {Picture} after
 * @returns {Camera | undefined}
 */
export function cameraAfter(stage, before, after) {
  const { camera, size } = stage;
  const seen = visibleArea(camera, size);
  const atHand = focusedKey(stage);
  for (const key of landmarks(before, atHand, seen)) {
    const now = key === atHand ? after.locate(key) : (after.boxOf(key) ?? after.edgePlace(key));
    const was = now && before.locate(key);
    if (!now || !was) continue;
    const kept = { x: camera.x + now.x - was.x, y: camera.y + now.y - was.y, zoom: camera.zoom };
    const farCorner = { x: was.x + Math.min(now.w, seen.w / 3), y: was.y + Math.min(now.h, seen.h / 3) };
    return filled(
      holds(seen, was) && holds(seen, farCorner) ? kept : centredOn(camera, size, now),
      after,
      size,
    );
  }
  return undefined;
}

/**
 * Lists landmarks: a part, its frames, then nearby boxes and values. Values stay drawn when the groups around
 * them change.
 * @param {Picture} picture @param {string} key @param {Rect} seen
 */
function* landmarks(picture, key, seen) {
  const { scene } = picture;
  const place = picture.locate(key);
  if (!place) return;
  yield key;
  const box =
    picture.boxOf(key) ?? scene.boxes[scene.edges[picture.links.edgesOfValue.get(key)?.[0] ?? -1]?.source];
  if (box) for (const outer of ancestorsOf(scene, box)) yield outer.key ?? "";
  const near = { ...seen, x: place.x - seen.w / 2, y: place.y - seen.h / 2 };
  const keys = new Set([
    ...picture.boxIndex.within(near).map((index) => scene.boxes[index].key ?? ""),
    ...picture.edgeIndex.within(near).map((index) => scene.edges[index].key),
  ]);
  const ranked = [...keys].map((other) => {
    const { x, y } = picture.boxOf(other) ?? picture.edgePlace(other) ?? { x: Infinity, y: 0 };
    return { other, distance: Math.hypot(x - place.x - place.w / 2, y - place.y) };
  });
  for (const { other } of ranked.sort((one, two) => one.distance - two.distance)) yield other;
}
