/** Keeps what the camera looks at clear of the things that float over the canvas. */

import { centredOn, clamp, filled, toScreen } from "viewer/canvas/camera";
import { headHeight, isContainer } from "viewer/canvas/scene";
import { coveredAreas, onCoverChange, overlaps } from "viewer/shell/floating";

/** @import { Camera, Size } from "viewer/canvas/camera" */
/** @import { Rect } from "viewer/canvas/scene" */
/** @import { Stage } from "viewer/canvas/stage" */

const GAP_PX = 8;
/** Notices come and go, so the camera does not move for them. */
const LASTING = ".floating-row > [data-place] > :not(#stage-notes)";

/** @param {Camera} camera @param {Size} size @param {Rect} rect @returns {Rect} */
const onScreen = (camera, size, rect) => ({
  ...toScreen(camera, size, rect),
  w: rect.w * camera.zoom,
  h: rect.h * camera.zoom,
});

/** Returns where the selected box, or a selected frame's header, is in the window. @param {Stage} stage */
export function selectedArea({ picture, camera, size, selected }) {
  const box = picture?.boxOf(selected.key);
  return box && onScreen(camera, size, isContainer(box) ? { ...box, h: headHeight(box) } : box);
}

/**
 * Moves a camera up or down, so that an area of the window that is covered comes to the middle of the free
 * height above and below it. An area that is too high shows its top.
 * @param {Camera} camera @param {Size} size @param {Rect} area @param {Rect[]} covered @returns {Camera}
 */
export function uncovering(camera, size, area, covered) {
  if (!covered.some((other) => overlaps(area, other))) return camera;
  const column = { ...area, y: 0, h: size.height };
  const inTheWay = covered.filter((other) => overlaps(column, other)).sort((one, other) => one.y - other.y);
  let [top, height, from] = [0, 0, 0];
  for (const { y, h } of [...inTheWay, { y: size.height, h: 0 }]) {
    if (y - from > height) [top, height] = [from, y - from];
    from = Math.max(from, y + h);
  }
  const wanted = top + clamp(height - area.h, GAP_PX, height) / 2;
  return { ...camera, y: camera.y + (area.y - wanted) / camera.zoom };
}

/** Returns the camera that shows a part of the picture in the free area. @param {Pick<Stage, "camera" | "picture" | "size">} stage @param {Rect} rect */
export function lookingAt({ camera, picture, size }, rect) {
  const centred = centredOn(camera, size, rect);
  const plain = picture ? filled(centred, picture, size) : centred;
  const area = onScreen(plain, size, rect);
  return area.h > size.height / 2 ? plain : uncovering(plain, size, area, coveredAreas(LASTING));
}

/**
 * Uncovers the selection when a bar or a note appears after the page has gone to it. Once the user points at
 * the canvas the picture stays, because a second click may follow.
 * @param {Stage} stage @returns {() => void} Call this whenever the page has placed the camera on the selection.
 */
export function keepSelectionFree(stage) {
  /** @type {Camera | undefined} */
  let placed;
  stage.canvas.addEventListener("pointerdown", () => {
    placed = undefined;
  });
  onCoverChange(() => {
    const area = placed === stage.camera && selectedArea(stage);
    const camera = area && uncovering(stage.camera, stage.size, area, coveredAreas(LASTING));
    if (!camera || camera === stage.camera) return;
    stage.move(camera, { glide: true });
    placed = stage.camera;
  });
  return () => {
    placed = stage.camera;
  };
}
