/**
 * The places over the canvas. shell.css lays them out as rows and columns, so what is in them cannot overlap.
 * An element that goes into a place must not position itself. Its CSS `order` says where in the place it stands.
 */

import { byId } from "viewer/shell/dom";

/** @import { Rect } from "viewer/canvas/scene" */
/** @typedef {"top-left" | "top-right" | "notices" | "bottom-left" | "bottom-right"} Place */

/** @param {Place} place @param {...HTMLElement} elements */
export function float(place, ...elements) {
  byId("floating")
    .querySelector(`[data-place="${place}"]`)
    ?.append(...elements);
}

/** Returns the parts of the canvas that are covered, in its pixels. @param {string} [selector] @returns {Rect[]} */
export function coveredAreas(selector = "[data-place] > *") {
  const layer = byId("floating");
  const origin = layer.getBoundingClientRect();
  return [...layer.querySelectorAll(selector)]
    .map((element) => element.getBoundingClientRect())
    .filter(({ width, height }) => width > 0 && height > 0)
    .map(({ x, y, width, height }) => ({ x: x - origin.x, y: y - origin.y, w: width, h: height }));
}

/** Calls back when something appears in a place, leaves it or changes its size. @param {() => void} listener */
export function onCoverChange(listener) {
  // The listener may change the places, which an observer must not do in its own callback.
  const observer = new ResizeObserver(() => requestAnimationFrame(listener));
  for (const place of byId("floating").querySelectorAll("[data-place]")) observer.observe(place);
}

/** @param {Rect} one @param {Rect} other */
export const overlaps = (one, other) =>
  one.x < other.x + other.w &&
  other.x < one.x + one.w &&
  one.y < other.y + other.h &&
  other.y < one.y + one.h;
