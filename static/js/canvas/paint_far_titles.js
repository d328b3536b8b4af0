/**
 * Paints names for groups and frames when their own text is too small to read. The names do not shrink with
 * the zoom.
 */

import { nameIn } from "viewer/canvas/frames";
import { coloursOf, levelOf } from "viewer/canvas/palette";
import { isContainer, textWidth } from "viewer/canvas/scene";

/** @import { Frame } from "viewer/canvas/paint" */
/** @import { Box, Rect } from "viewer/canvas/scene" */

/** Below this zoom, these names replace the titles in headers. */
export const FAR_ZOOM = 0.5;
export const TAG_SIZE = 11;
const TAG_HEIGHT = 15;
const SMALLEST_SIZE = 7;
const FAINT_TITLE_ALPHA = 0.3;
const PADDING = 4;
const FEWEST_LETTERS = 3;

/** Below this zoom a box is a plain block of its colour. */
export const SHAPE_ZOOM = 0.35;

/** @param {Box} box @param {number} zoom */
export const hasFarTitle = (box, zoom) =>
  zoom < FAR_ZOOM &&
  (box.kind === "group" || isContainer(box) || (box.kind === "node" && zoom >= SHAPE_ZOOM));

/** @param {Frame} frame */
export function paintFarTitles(frame) {
  const { context, scene, seen, zoom } = frame;
  if (zoom >= FAR_ZOOM) return;
  context.save();
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.textBaseline = "middle";
  context.textAlign = "center";
  /** @type {Rect[]} */
  const tags = [];
  const { bounds } = frame.picture.boxIndex;
  for (const index of frame.boxes) {
    if ((bounds[index * 4 + 3] - bounds[index * 4 + 1]) * zoom < SMALLEST_SIZE) continue;
    const box = scene.boxes[index];
    if (!box.title || !hasFarTitle(box, zoom)) continue;
    const place = {
      x: (box.x - seen.x) * zoom,
      y: (box.y - seen.y) * zoom,
      w: box.w * zoom,
      h: box.h * zoom,
    };
    context.globalAlpha = frame.marked?.dim?.boxes[index] ? FAINT_TITLE_ALPHA : 1;
    if (isContainer(box)) paintTag(frame, box, place, tags);
    else paintAcross(frame, box, place);
  }
  context.restore();
}

/**
 * Paints a title as large as fits in a closed box.
 * @param {Frame} frame @param {Box} box @param {Rect} place
 */
function paintAcross({ context, palette, font }, box, { x, y, w, h }) {
  const name = nameIn(box.title ?? "");
  const fitting = Math.max((w - PADDING) / textWidth(name, 1), SMALLEST_SIZE);
  const size = Math.floor(Math.min(TAG_SIZE, h - 1, fitting));
  const title = shortened(box.title ?? "", w - PADDING, size);
  if (size < SMALLEST_SIZE || !title) return;
  context.font = `600 ${size}px ${font}`;
  context.fillStyle = coloursOf(palette, box).ink;
  context.fillText(title, x + w / 2, y + h / 2);
}

/**
 * Paints a tag at a frame's top left corner, under the tags of the frames around it.
 * @param {Frame} frame @param {Box} box @param {Rect} place @param {Rect[]} tags The tags painted so far.
 */
function paintTag({ context, scene, palette, font }, box, place, tags) {
  const x = Math.max(place.x, 0);
  const title = shortened(box.title ?? "", place.x + place.w - x - PADDING, TAG_SIZE);
  if (!title) return;
  const w = textWidth(title, TAG_SIZE) + 2 * PADDING;
  const tag = { x: Math.round(x), y: Math.round(place.y), w, h: TAG_HEIGHT };
  for (const other of tags) {
    const beside = other.x >= tag.x + tag.w || tag.x >= other.x + other.w;
    if (!beside && Math.abs(other.y - tag.y) < TAG_HEIGHT) tag.y = other.y + TAG_HEIGHT;
  }
  if (tag.y + 2 * TAG_HEIGHT > place.y + place.h) return;
  tags.push(tag);
  context.fillStyle = levelOf(palette, scene, box).band;
  context.fillRect(tag.x + 1, tag.y + 1, tag.w - 1, tag.h - 1);
  context.font = `600 ${TAG_SIZE}px ${font}`;
  context.fillStyle = palette.text;
  context.fillText(title, tag.x + tag.w / 2, tag.y + tag.h / 2 + 1);
}

/**
 * Returns the longest text that fits: the title, the name, the start of the name, or nothing.
 * @param {string} title @param {number} room @param {number} size
 */
function shortened(title, room, size) {
  const whole = [title, nameIn(title)].find((text) => textWidth(text, size) <= room);
  if (whole) return whole;
  const letters = [...nameIn(title)];
  const kept = Math.floor((letters.length * room) / textWidth(nameIn(title), size)) - 1;
  return kept < FEWEST_LETTERS ? "" : `${letters.slice(0, kept).join("")}…`;
}
