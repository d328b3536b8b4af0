/** @import { Rect } from "viewer/canvas/scene" */

const BLOCK = 32;

/**
 * Finds the rectangles in an area. Neighbours in a Scene's lists are mostly neighbours in the picture, so
 * consecutive items share one bounding box. That needs no sorting, and results come in painting order.
 */
export class SpatialIndex {
  /** @template T @param {readonly T[]} items @param {(item: T) => Rect} rectOf */
  static of(items, rectOf) {
    const bounds = new Float32Array(items.length * 4);
    for (let index = 0; index < items.length; index++) {
      const { x, y, w, h } = rectOf(items[index]);
      // A port can have a negative width.
      bounds[index * 4] = Math.min(x, x + w);
      bounds[index * 4 + 1] = Math.min(y, y + h);
      bounds[index * 4 + 2] = Math.max(x, x + w);
      bounds[index * 4 + 3] = Math.max(y, y + h);
    }
    return new SpatialIndex(bounds);
  }

  /** @param {Float32Array} bounds Left, top, right and bottom of each item. */
  constructor(bounds) {
    this.bounds = bounds;
    this.blocks = new Float32Array(Math.ceil(bounds.length / 4 / BLOCK) * 4);
    for (let at = 0; at < bounds.length; at++) {
      const side = at % 4;
      const slot = Math.floor(at / 4 / BLOCK) * 4 + side;
      const isFirst = at % (4 * BLOCK) < 4;
      if (isFirst || (side < 2 ? bounds[at] < this.blocks[slot] : bounds[at] > this.blocks[slot])) {
        this.blocks[slot] = bounds[at];
      }
    }
  }

  /** Left, top, right and bottom of all items together; infinite without any. */
  outline() {
    const outer = [Infinity, Infinity, -Infinity, -Infinity];
    for (const [at, value] of this.blocks.entries())
      outer[at % 4] = (at % 4 < 2 ? Math.min : Math.max)(outer[at % 4], value);
    return outer;
  }

  /** Returns the indexes of the items that touch this area, in ascending order. @param {Rect} area */
  within({ x, y, w, h }) {
    /** @param {Float32Array} list @param {number} at */
    const touches = (list, at) =>
      list[at + 1] <= y + h && list[at + 3] >= y && list[at] <= x + w && list[at + 2] >= x;
    const found = [];
    for (let block = 0; block < this.blocks.length / 4; block++) {
      if (!touches(this.blocks, block * 4)) continue;
      const end = Math.min((block + 1) * BLOCK, this.bounds.length / 4);
      for (let index = block * BLOCK; index < end; index++) {
        if (touches(this.bounds, index * 4)) found.push(index);
      }
    }
    return found;
  }
}
