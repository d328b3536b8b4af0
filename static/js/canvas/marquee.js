/** The rectangle that Shift+drag draws, and the parts that it selects. */

import { isConnector, isContainer } from "viewer/canvas/scene";
import { h } from "viewer/shell/dom";

/** @import { Point } from "viewer/canvas/camera" */
/** @import { Picture } from "viewer/canvas/picture" */
/** @import { Rect } from "viewer/canvas/scene" */
/** @import { Stage } from "viewer/canvas/stage" */

export class Marquee {
  #element = h("div", { class: "marquee" });
  /** @type {Point | undefined} In the Scene, so that the wheel can scroll during the drag. */
  #from;
  /** @type {Point | undefined} In the window. */
  #to;
  #stage;

  /** @param {Stage} stage */
  constructor(stage) {
    this.#stage = stage;
    stage.onPaint(() => this.#draw());
  }

  /** @param {Point} point In the window. */
  start(point) {
    this.#from = this.#stage.toScene(point);
  }

  /** Moves the free corner. Returns false if no rectangle was started. @param {Point} point In the window. */
  stretch(point) {
    if (!this.#from) return false;
    this.#to = point;
    if (!this.#element.isConnected) this.#stage.canvas.after(this.#element);
    this.#draw();
    return true;
  }

  /** Removes the rectangle, and returns its area in the Scene if it was stretched. */
  end() {
    const area = this.#area();
    this.#from = this.#to = undefined;
    this.#element.remove();
    return area;
  }

  /** @returns {Rect | undefined} */
  #area() {
    if (!this.#from || !this.#to) return undefined;
    const [from, to] = [this.#from, this.#stage.toScene(this.#to)];
    const [x, y] = [Math.min(from.x, to.x), Math.min(from.y, to.y)];
    return { x, y, w: Math.abs(from.x - to.x), h: Math.abs(from.y - to.y) };
  }

  #draw() {
    const area = this.#area();
    if (!area) return;
    const [origin, { zoom }] = [this.#stage.toScene({ x: 0, y: 0 }), this.#stage.camera];
    const sides = { left: area.x - origin.x, top: area.y - origin.y, width: area.w, height: area.h };
    for (const [side, length] of Object.entries(sides))
      this.#element.style.setProperty(side, `${length * zoom}px`);
  }
}

/**
 * Lists the parts whose boxes an area touches. An open box is only their background, and is left out.
 * @param {Picture} picture @param {Rect} area
 */
export function keysWithin({ scene: { boxes }, boxIndex }, area) {
  const touched = boxIndex.within(area).map((index) => boxes[index]);
  return touched.flatMap((box) => {
    if (!box.key || isConnector(box) || isContainer(box)) return [];
    // A closed repeat group has a key of its own. A collapsed stack has that of the frame around it.
    const isWhole = box.kind === "group" && box.toggle && boxes[box.parent ?? -1]?.key !== box.key;
    return isWhole ? [box.key] : (box.members ?? [box.key]);
  });
}
