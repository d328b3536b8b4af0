/** Chooses the camera of the first screen: readable text, and as many nodes as possible in view. */

import { filled, MARGIN, toScreen } from "viewer/canvas/camera";
import { isContainer } from "viewer/canvas/scene";

/** @import { Camera, Size } from "viewer/canvas/camera" */
/** @import { Picture } from "viewer/canvas/picture" */
/** @import { Box, Rect } from "viewer/canvas/scene" */

/** At this zoom, a title is 11 pixels high. */
const LEAST_ZOOM = 0.92;
const EDGE = 12;
/** The height that the branch switch, or the path of a nested graph, takes at the top of the window. */
const SWITCH_HEIGHT = 36;
/** The corners that the zoom buttons and the widest minimap take. */
const ZOOM_BAR = { w: 218, h: 52 };
const MINIMAP = { w: 140, h: 260 };
const SIDEWAYS_STEP = 16;
const MOST_STEPS = 60;

/** Checks for a box that stands for nodes, unlike an input, an output or a frame. @param {Box} box */
const isNode = (box) => box.kind === "node" || box.kind === "group";

/** @param {Picture} picture */
function topInset({ scene: { branches, crumbs } }) {
  const switches = branches?.length ? 1 : 0;
  return SWITCH_HEIGHT * (switches + Number(crumbs.length > 1 + switches));
}

/** Returns the zooms at which the picture fills the window's width and height. @param {Picture} picture @param {Size} size */
function fillingZooms(picture, size) {
  const { w, h } = picture.extent;
  return [(size.width - 2 * EDGE) / w, (size.height - 2 * EDGE - topInset(picture)) / Math.max(h, 1)];
}

/** Checks whether the first screen shows the whole graph. @param {Picture} picture @param {Size} size */
export const opensWhole = (picture, size) => Math.min(...fillingZooms(picture, size)) >= LEAST_ZOOM;

/**
 * Returns the first camera: the whole graph if its text is then readable, or else the start of the graph.
 * @param {Picture} picture @param {Size} size @returns {Camera}
 */
export function opening(picture, size) {
  const { scene, extent } = picture;
  const [wide, high] = fillingZooms(picture, size);
  if (opensWhole(picture, size)) {
    const zoom = Math.min(wide, high, 1);
    const y = extent.y + extent.h / 2 - topInset(picture) / 2 / zoom;
    return bestSideways({ x: extent.x + extent.w / 2, y, zoom }, picture, size);
  }
  const zoom = scene.flat !== false && (scene.horizontal ? high : wide) >= 1 ? 1 : LEAST_ZOOM;
  const camera = startingAt(scene.boxes[scene.start] ?? extent, zoom, picture, size);
  if (inView(camera, picture, size).some(({ box }) => isNode(box))) return camera;
  // The inputs fill the window, or lie far from the nodes.
  const along = scene.horizontal ? "x" : "y";
  const nodes = scene.boxes.filter(isNode);
  if (!nodes.length) return camera;
  const first = nodes.reduce((one, other) => (other[along] < one[along] ? other : one));
  const near = startingAt(first, zoom, picture, size);
  if (inView(near, picture, size).some(({ box }) => isNode(box))) return near;
  return { x: first.x + first.w / 2, y: first.y + Math.min(first.h, size.height / 2) / 2, zoom };
}

/** @param {Rect} start @param {number} zoom @param {Picture} picture @param {Size} size @returns {Camera} */
function startingAt(start, zoom, picture, size) {
  const { scene, extent } = picture;
  /**
   * Returns the position along the direction of the data flow.
   * @param {number} first @param {number} edge @param {number} room
   */
  const from = (first, edge, room) =>
    (first - edge < room / 3 ? edge : first - 2 * MARGIN) + (room / 2 - EDGE) / zoom;
  const middle = filled({ x: start.x + start.w / 2, y: start.y + start.h / 2, zoom }, picture, size);
  if (scene.horizontal) return { ...middle, x: from(start.x, extent.x, size.width) };
  const fits = fillingZooms(picture, size)[1] >= zoom;
  const y = fits ? extent.y + extent.h / 2 : from(start.y, extent.y, size.height);
  return bestSideways({ ...middle, y: y - topInset(picture) / (fits ? 2 : 1) / zoom }, picture, size);
}

/**
 * Moves a camera sideways to where it shows the most boxes, clear of the controls in the window's corners.
 * @param {Camera} camera @param {Picture} picture @param {Size} size @returns {Camera}
 */
function bestSideways(camera, picture, size) {
  const { extent } = picture;
  const reach = (size.width / 2 - EDGE) / camera.zoom;
  const [low, high] = [extent.x + reach, extent.x + extent.w - reach].sort((one, other) => one - other);
  const hasMinimap = !opensWhole(picture, size);
  /** @param {Camera} tried */
  function score(tried) {
    let sum = 0;
    for (const { box, left, right, bottom } of inView(tried, picture, size)) {
      if (left < ZOOM_BAR.w && bottom > size.height - ZOOM_BAR.h) continue;
      const isUnderMinimap = right > size.width - MINIMAP.w && bottom > size.height - MINIMAP.h;
      // The minimap gives way to a box, so that is a smaller loss.
      sum += (isNode(box) ? 4 : 3) - (hasMinimap && isUnderMinimap ? 1 : 0);
    }
    return sum;
  }
  let [best, most] = [camera, score(camera)];
  for (let step = 1; step <= MOST_STEPS; step++) {
    for (const side of [1, -1]) {
      const tried = { ...camera, x: Math.min(Math.max(camera.x + side * step * SIDEWAYS_STEP, low), high) };
      const points = score(tried);
      if (points > most) [best, most] = [tried, points];
    }
  }
  return best;
}

/**
 * Returns the boxes whose whole width and header the window shows, with their places in the window.
 * @param {Camera} camera @param {Picture} picture @param {Size} size
 */
function inView(camera, picture, size) {
  const [w, h] = [size.width / camera.zoom, size.height / camera.zoom];
  return picture.boxIndex.within({ x: camera.x - w / 2, y: camera.y - h / 2, w, h }).flatMap((index) => {
    const box = picture.scene.boxes[index];
    const { x: left, y: top } = toScreen(camera, size, box);
    const [right, bottom] = [left + box.w * camera.zoom, top + box.h * camera.zoom];
    const isWhole = left >= 0 && right <= size.width && top >= 0 && top + 2 * EDGE <= size.height;
    return isWhole && box.kind !== "port" && !isContainer(box) ? [{ box, left, right, bottom }] : [];
  });
}
