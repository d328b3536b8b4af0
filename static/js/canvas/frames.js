/** Finds the open boxes (frames) around a place, and keeps the parts of their headers visible. */

import {
  isContainer,
  PICKER_WIDTH,
  ROW_SIZE,
  TEXT_INSET,
  TITLE_SIZE,
  TOGGLE_WIDTH,
  textWidth,
} from "viewer/canvas/scene";

/** @import { Point } from "viewer/canvas/camera" */
/** @import { Picture } from "viewer/canvas/picture" */
/** @import { Box, Rect, Scene } from "viewer/canvas/scene" */

/** Checks for an open module or repeat group, which has paler colours than an open node. @param {Box} box */
export const isGroupFrame = (box) => box.kind === "frame" && box.family === "group";

/** Returns the containers around a box, innermost first. @param {Scene} scene @param {Box} box */
export function ancestorsOf({ boxes }, box) {
  const around = [];
  for (let outer = boxes[box.parent ?? -1]; outer; outer = boxes[outer.parent ?? -1]) around.push(outer);
  return around;
}

/** Returns the containers at a point, outermost first. @param {Picture} picture @param {Point} point */
export function containersAt(picture, { x, y }) {
  const under = picture.boxIndex.within({ x, y, w: 0, h: 0 });
  return under.map((index) => picture.scene.boxes[index]).filter(isContainer);
}

/** Returns a group's title without its class. @param {string} title */
export const nameIn = (title) => title.split(" · ")[0];

/** Returns the distance from the left of a header to its title. @param {Box} box */
export const titleIndent = (box) => (box.toggle ? TOGGLE_WIDTH + TEXT_INSET / 2 : TEXT_INSET);

/** Returns the width that the button, the title and the note need. @param {Box} box */
export function captionWidth(box) {
  const note = box.note ? TEXT_INSET + textWidth(box.note, ROW_SIZE) : 0;
  return titleIndent(box) + textWidth(box.title ?? "", TITLE_SIZE) + note;
}

/**
 * Returns where a header's button and title start. In a container they follow the window's left edge.
 * @param {Box} box @param {Rect} seen
 */
export function captionLeft(box, seen) {
  if (box.x >= seen.x || !isContainer(box)) return box.x;
  const last = box.x + box.w - captionWidth(box) - (box.picker ? PICKER_WIDTH : TEXT_INSET);
  return Math.max(box.x, Math.min(Math.ceil(seen.x), last));
}
