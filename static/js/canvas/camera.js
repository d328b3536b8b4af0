/** The camera says which part of the Scene the window shows. Every function here returns a new camera. */

/** @import { Picture } from "viewer/canvas/picture" */
/** @import { Rect } from "viewer/canvas/scene" */
/** @import { Anchor } from "viewer/state/view_state" */

/**
 * (x, y) is the point of the Scene in the middle of the window.
 * @typedef {{x: number, y: number, zoom: number}} Camera
 * @typedef {{width: number, height: number}} Size The window, in CSS pixels.
 * @typedef {{x: number, y: number}} Point
 */

export const MARGIN = 20;
/** This margin avoids the path and the buttons that float at the top and the bottom. */
const CLEARANCE = 56;
const MAX_ZOOM = 4;
const READABLE_ZOOM = 0.75;
/** At least this many pixels of the Scene always stay in the window. */
const KEPT_IN_SIGHT = 80;

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @param {Camera} camera @param {Size} size @param {Point} onScreen @returns {Point} */
export function toScene({ x, y, zoom }, size, onScreen) {
  return { x: x + (onScreen.x - size.width / 2) / zoom, y: y + (onScreen.y - size.height / 2) / zoom };
}

/** @param {Camera} camera @param {Size} size @param {Point} inScene @returns {Point} */
export function toScreen({ x, y, zoom }, size, inScene) {
  return { x: (inScene.x - x) * zoom + size.width / 2, y: (inScene.y - y) * zoom + size.height / 2 };
}

/** @param {Camera} camera @param {Size} size @returns {Rect} */
export function visibleArea(camera, size) {
  return {
    ...toScene(camera, size, { x: 0, y: 0 }),
    w: size.width / camera.zoom,
    h: size.height / camera.zoom,
  };
}

/** @param {Picture} picture @param {Size} size @returns {Camera} */
export function fitted({ extent }, size) {
  const across = Math.max(size.width - 2 * MARGIN, 1) / extent.w;
  const down = Math.max(size.height - 2 * MARGIN, 1) / Math.max(extent.h, 1);
  return { x: extent.x + extent.w / 2, y: extent.y + extent.h / 2, zoom: Math.min(across, down, 1) };
}

/**
 * Moves the camera just enough that the window has no empty side while the graph continues past the other
 * side.
 * @param {Camera} camera @param {Picture} picture @param {Size} size @returns {Camera}
 */
export function filled({ x, y, zoom }, { extent }, size) {
  /** @param {number} middle @param {number} from @param {number} length @param {number} room */
  function along(middle, from, length, room) {
    const reach = Math.min(Math.max(room, 0) / 2 / zoom, length / 2);
    return clamp(middle, from + reach, from + length - reach);
  }
  return {
    x: along(x, extent.x, extent.w, size.width - 2 * MARGIN),
    y: along(y, extent.y, extent.h, size.height - 2 * CLEARANCE),
    zoom,
  };
}

/** @param {number} zoom @param {Picture} picture @param {Size} size */
export function allowedZoom(zoom, picture, size) {
  return clamp(zoom, Math.min(fitted(picture, size).zoom, 0.25), MAX_ZOOM);
}

/** Keeps the graph from being lost outside the window. @param {Camera} camera @param {Picture} picture @param {Size} size */
export function confined(camera, picture, size) {
  const { width, height } = picture.scene;
  const zoom = allowedZoom(camera.zoom, picture, size);
  const slackX = Math.max(size.width / 2 - KEPT_IN_SIGHT, 0) / zoom;
  const slackY = Math.max(size.height / 2 - KEPT_IN_SIGHT, 0) / zoom;
  return { x: clamp(camera.x, -slackX, width + slackX), y: clamp(camera.y, -slackY, height + slackY), zoom };
}

/** @param {Camera} camera @param {Size} size @param {number} zoom @param {Point} fixed A point of the window. */
export function zoomedAround(camera, size, zoom, fixed) {
  const { x, y } = toScene(camera, size, fixed);
  return { x: x - (fixed.x - size.width / 2) / zoom, y: y - (fixed.y - size.height / 2) / zoom, zoom };
}

/**
 * Centres a rectangle at a readable zoom. One that is too large shows its top left corner, with its title.
 * @param {Camera} camera @param {Size} size @param {Rect} rect
 */
export function centredOn(camera, size, rect) {
  const zoom = camera.zoom <= READABLE_ZOOM ? 1 : camera.zoom;
  return {
    x: rect.x + Math.min(rect.w, (size.width - 2 * MARGIN) / zoom) / 2,
    y: rect.y + Math.min(rect.h, (size.height - 2 * CLEARANCE) / zoom) / 2,
    zoom,
  };
}

/**
 * Converts the camera to its form in a link: relative to the given box, or else to the nearest box.
 * @param {Camera} camera @param {Picture} picture @param {string} [key]
 * @returns {Anchor}
 */
export function toAnchor(camera, picture, key = nearestKey(camera, picture)) {
  const box = picture.boxOf(key) ?? { x: 0, y: 0 };
  return { key, dx: camera.x - box.x, dy: camera.y - box.y, zoom: camera.zoom };
}

/**
 * Converts a link's anchor to a camera. Returns undefined if the anchor's box no longer exists.
 * @param {Anchor} anchor @param {Picture} picture
 */
export function fromAnchor({ key, dx, dy, zoom }, picture) {
  const box = key ? picture.boxOf(key) : { x: 0, y: 0 };
  return box && { x: box.x + dx, y: box.y + dy, zoom };
}

/** @param {Point} point @param {Picture} picture */
export function nearestKey({ x, y }, picture) {
  const { boxes, width, height } = picture.scene;
  for (let reach = 256; reach < 8 * (width + height + Math.abs(x) + Math.abs(y)); reach *= 4) {
    let nearest = "";
    let least = Infinity;
    for (const index of picture.boxIndex.within({ x: x - reach, y: y - reach, w: 2 * reach, h: 2 * reach })) {
      const box = boxes[index];
      const distance = Math.hypot(box.x + box.w / 2 - x, box.y - y);
      if (distance < least && box.key && picture.indexOf(box.key) === index)
        [nearest, least] = [box.key, distance];
    }
    if (nearest) return nearest;
  }
  return "";
}
