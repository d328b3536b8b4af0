/** A Scene with the indexes that painting and input need. */

import {
  curvePoint,
  edgeRect,
  isConnector,
  labelRect,
  ROW_HEIGHT,
  rowTop,
  valuesOn,
} from "viewer/canvas/scene";
import { SpatialIndex } from "viewer/canvas/spatial_index";

/** @import { Rect, Scene } from "viewer/canvas/scene" */

/**
 * Indexes of edges and boxes.
 * @typedef {object} Links
 * @property {Map<number, number[]>} edgesInto
 * @property {Map<number, number[]>} edgesFrom
 * @property {Map<string, number[]>} edgesOfValue
 * @property {Map<string, number[]>} connectorsOfValue
 */

export class Picture {
  /** @type {Links | undefined} */
  #links;
  /** @type {Map<string, number> | undefined} */
  #boxOfKey;

  /** @param {Scene} scene */
  constructor(scene) {
    this.scene = scene;
    this.boxIndex = SpatialIndex.of(scene.boxes, (box) => box);
    this.edgeIndex = SpatialIndex.of(scene.edges, edgeRect);
    this.labelIndex = SpatialIndex.of(scene.labels, labelRect);
    /** What is drawn, without the Scene's margins. */
    this.extent = extentOf([this.boxIndex, this.edgeIndex, this.labelIndex]);
    /** 1 for each box that an edge leaves. */
    this.isSource = new Uint8Array(scene.boxes.length);
    for (const edge of scene.edges) this.isSource[edge.source] = 1;
  }

  /** These indexes are built on first use, because the first picture does not need them. */
  get links() {
    const { boxes, edges } = this.scene;
    this.#links ??= {
      edgesInto: indexesBy(edges, (edge) => [edge.target]),
      edgesFrom: indexesBy(edges, (edge) => [edge.source]),
      edgesOfValue: indexesBy(edges, valuesOn),
      connectorsOfValue: indexesBy(boxes, (box) => (isConnector(box) ? valuesOn(box) : [])),
    };
    return this.#links;
  }

  /**
   * Returns the index of the first box for this key, or -1. A repeat group's frame comes before its collapsed
   * stacks.
   * Stubs and ports do not count, because they only refer to a part.
   * @param {string} key
   */
  indexOf(key) {
    if (!this.#boxOfKey) {
      this.#boxOfKey = new Map();
      for (const [index, box] of this.scene.boxes.entries()) {
        if (box.key && !isConnector(box) && !this.#boxOfKey.has(box.key)) this.#boxOfKey.set(box.key, index);
      }
    }
    return this.#boxOfKey.get(key) ?? -1;
  }

  /** @param {string} key */
  boxOf(key) {
    const index = this.indexOf(key);
    return index < 0 ? undefined : this.scene.boxes[index];
  }

  /**
   * Finds where a key is shown: as a box, or else on an edge, or else as a row or a stub.
   * @param {string} key
   * @returns {Rect | undefined}
   */
  locate(key) {
    if (!key) return undefined;
    const { boxes } = this.scene;
    const own = this.boxOf(key) ?? this.edgePlace(this.scene.folded?.[key] ?? key);
    if (own) return own;
    for (const box of boxes) {
      const row = box.rows?.findIndex((candidate) => candidate[2] === key) ?? -1;
      if (row >= 0) return { x: box.x, y: rowTop(box, row), w: box.w, h: ROW_HEIGHT };
    }
    return boxes.find((box) => box.key === key);
  }

  /**
   * Returns a point on the first edge that carries a value.
   * @param {string} key @returns {Rect | undefined}
   */
  edgePlace(key) {
    const edge = this.scene.edges[this.links.edgesOfValue.get(key)?.[0] ?? -1];
    return edge && { ...curvePoint(edge.points, 0, 0.5), w: 0, h: 0 };
  }

  /** Returns the collapsed stack that contains a part which has no box of its own. @param {string} key */
  collapsedStackOf(key) {
    return this.scene.boxes.find((box) => !isConnector(box) && box.members?.includes(key));
  }

  /** Returns the values that share an edge with a value, including itself. @param {string} key */
  bundleOf(key) {
    const edges = this.links.edgesOfValue.get(key) ?? [];
    return [...new Set(edges.flatMap((edge) => this.scene.edges[edge].members ?? []))];
  }
}

/** @param {SpatialIndex[]} indexes @returns {Rect} */
function extentOf(indexes) {
  const outlines = indexes.map((index) => index.outline());
  const [x, y] = [0, 1].map((side) => Math.min(...outlines.map((outline) => outline[side])));
  const [right, bottom] = [2, 3].map((side) => Math.max(...outlines.map((outline) => outline[side])));
  return x < right ? { x, y, w: right - x, h: bottom - y } : { x: 0, y: 0, w: 1, h: 1 };
}

/** @template T, K @param {readonly T[]} items @param {(item: T) => K[]} keysOf */
function indexesBy(items, keysOf) {
  /** @type {Map<K, number[]>} */
  const groups = new Map();
  for (let index = 0; index < items.length; index++) {
    for (const key of keysOf(items[index])) {
      const group = groups.get(key);
      if (group) group.push(index);
      else groups.set(key, [index]);
    }
  }
  return groups;
}
