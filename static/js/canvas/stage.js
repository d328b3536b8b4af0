/**
 * Owns the canvas, with its picture, camera and highlights. A change only marks it dirty, and it paints once
 * a frame.
 */

import * as cameras from "viewer/canvas/camera";
import { highlightOf } from "viewer/canvas/highlight";
import { hitTest } from "viewer/canvas/hit";
import { markedIn } from "viewer/canvas/marks";
import { paint } from "viewer/canvas/paint";
import { currentPalette } from "viewer/canvas/palette";
import { noteMove } from "viewer/canvas/stillness";

/** @import { Camera, Point, Size } from "viewer/canvas/camera" */
/** @import { Highlight } from "viewer/canvas/highlight" */
/** @import { Marked, Marks } from "viewer/canvas/marks" */
/** @import { Picture } from "viewer/canvas/picture" */
/** @import { Palette } from "viewer/canvas/palette" */

/**
 * The overlay for one picture in one colour theme.
 * @typedef {object} Dress
 * @property {Palette["tint"]} [tint] Colours that replace the operator family colours.
 * @property {(frame: import("viewer/canvas/paint").Frame) => void} [layer]
 * @typedef {(picture: Picture, palette: Palette) => Dress} Dresser
 */

const GLIDE_MS = 220;
/** @type {Highlight} */
const NOTHING = { key: "", keys: new Set(), edges: new Map(), connectors: new Map() };

export class Stage {
  /** @type {Picture | undefined} */
  picture;
  /** @type {Camera} Where the camera is, or is gliding to. */
  camera = { x: 0, y: 0, zoom: 1 };
  /** @type {Size} */
  size = { width: 1, height: 1 };
  hovered = NOTHING;
  selected = NOTHING;
  /** @type {Marks | null} */
  #marks = null;
  /** @type {Marked | undefined} */
  #marked;
  /** @type {Map<string, Dresser>} */
  #dressers = new Map();
  /** @type {{picture: Picture, plain: Palette, palette: Palette, dresses: Dress[]} | undefined} */
  #dressed;
  /** @type {{from: Camera, since: number} | undefined} */
  #glide;
  /** @type {((picture: Picture, camera: Camera) => void)[]} */
  #paintListeners = [];
  #frameRequest = 0;
  #context;
  #font;
  #events;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {{moved: () => void, resized: () => void}} events `moved` is for moves that the user makes.
   */
  constructor(canvas, events) {
    this.canvas = canvas;
    this.#events = events;
    this.#context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.#font = getComputedStyle(canvas).getPropertyValue("--mono");
    this.#measure();
    const holder = /** @type {HTMLElement} */ (canvas.parentElement);
    new ResizeObserver(() => this.#resize()).observe(holder);
    this.#watchDensity();
    new MutationObserver(() => this.#invalidate()).observe(document.documentElement, {
      attributeFilter: ["data-theme"],
    });
  }

  /** @param {Picture} picture */
  show(picture) {
    this.picture = picture;
    this.#glide = this.#marked = undefined;
    this.hovered = NOTHING;
    this.selected = highlightOf(picture, this.selected.key, this.selected.keys);
    this.#invalidate();
  }

  /** @param {"hovered" | "selected"} reason @param {string} key @param {readonly string[]} [others] */
  light(reason, key, others = []) {
    const [lit, keys] = [this[reason], new Set([key, ...others])];
    const isSame = !key || (lit.keys.size === keys.size && others.every((other) => lit.keys.has(other)));
    if (lit.key === key && isSame) return;
    this[reason] = this.picture ? highlightOf(this.picture, key, others) : { ...NOTHING, key, keys };
    this.#invalidate();
  }

  /** Marks hits and dims what lies outside a trace, in this picture and later ones. @param {Marks | null} marks */
  mark(marks) {
    this.#marks = marks;
    this.#marked = undefined;
    this.#invalidate();
  }

  /**
   * Adds an overlay to this picture and later pictures. The name that sorts last has priority.
   * @param {string} name @param {Dresser | null} dresser
   */
  dress(name, dresser) {
    if (dresser) this.#dressers.set(name, dresser);
    else this.#dressers.delete(name);
    this.#dressed = undefined;
    this.#invalidate();
  }

  /** Returns the theme's palette with any tints. The object stays the same until the colours change. */
  get palette() {
    const { picture } = this;
    const plain = currentPalette();
    if (!picture || !this.#dressers.size) return plain;
    if (this.#dressed?.picture !== picture || this.#dressed.plain !== plain) {
      const names = [...this.#dressers.keys()].sort();
      const dresses = names.map((name) => this.#dressers.get(name)?.(picture, plain) ?? {});
      const tint = dresses.findLast((dress) => dress.tint)?.tint;
      this.#dressed = { picture, plain, dresses, palette: { ...plain, tint } };
    }
    return this.#dressed.palette;
  }

  get marked() {
    if (this.#marks && this.picture) this.#marked ??= markedIn(this.#marks, this.picture.scene);
    return this.#marked;
  }

  /** @param {Camera} camera @param {{glide?: boolean}} [how] */
  place(camera, { glide = false } = {}) {
    if (!this.picture) return;
    const smooth = glide && !matchMedia("(prefers-reduced-motion: reduce)").matches;
    this.#glide = smooth ? { from: this.#shownCamera(), since: performance.now() } : undefined;
    this.camera = cameras.confined(camera, this.picture, this.size);
    this.#invalidate();
  }

  /** @param {number} dx @param {number} dy In pixels of the window. @param {{glide?: boolean}} [how] */
  scrollBy(dx, dy, how) {
    const { x, y, zoom } = this.camera;
    this.move({ x: x + dx / zoom, y: y + dy / zoom, zoom }, how);
  }

  /** @param {number} factor @param {Point} [around] A point of the window; without one it glides, about the middle. */
  zoomBy(factor, around) {
    if (!this.picture) return;
    const zoom = cameras.allowedZoom(this.camera.zoom * factor, this.picture, this.size);
    if (around) this.move(cameras.zoomedAround(this.camera, this.size, zoom, around));
    else this.move({ ...this.camera, zoom }, { glide: true });
  }

  fit() {
    if (this.picture) this.move(cameras.fitted(this.picture, this.size), { glide: true });
  }

  /** Moves the camera at the user's request. @param {Camera} camera @param {{glide?: boolean}} [how] */
  move(camera, how) {
    if (!this.picture) return;
    noteMove();
    this.place(camera, how);
    this.#events.moved();
  }

  /** Converts a point of the window to the Scene's coordinates. @param {Point} point */
  toScene(point) {
    return cameras.toScene(this.#shownCamera(), this.size, point);
  }

  /** @param {Point} point In the window. */
  hitAt(point) {
    const camera = this.#shownCamera();
    const seen = cameras.visibleArea(camera, this.size);
    return (
      this.picture && hitTest(this.picture, cameras.toScene(camera, this.size, point), camera.zoom, seen)
    );
  }

  /**
   * Calls a listener after each paint, for elements that must move with the picture.
   * @param {(picture: Picture, camera: Camera) => void} listener
   */
  onPaint(listener) {
    this.#paintListeners.push(listener);
    if (this.picture) listener(this.picture, this.#shownCamera());
  }

  paintNow() {
    cancelAnimationFrame(this.#frameRequest);
    this.#frameRequest = 0;
    if (!this.picture) return;
    const parts = {
      context: this.#context,
      picture: this.picture,
      palette: this.palette,
      adornments: this.#dressed?.dresses.flatMap(({ layer }) => layer ?? []),
      font: this.#font,
      highlights: [this.hovered, this.selected],
      marked: this.marked,
    };
    const camera = this.#shownCamera();
    paint(parts, camera, this.size);
    for (const listener of this.#paintListeners) listener(this.picture, camera);
    if (this.#glide) this.#invalidate();
  }

  #invalidate() {
    this.#frameRequest ||= requestAnimationFrame(() => this.paintNow());
  }

  #shownCamera() {
    const time = this.#glide ? (performance.now() - this.#glide.since) / GLIDE_MS : 1;
    if (time >= 1) this.#glide = undefined;
    if (!this.#glide) return this.camera;
    const [from, to] = [this.#glide.from, this.camera];
    const eased = 1 - (1 - time) ** 3;
    /** @param {number} start @param {number} end */
    const between = (start, end) => start + (end - start) * eased;
    return {
      x: between(from.x, to.x),
      y: between(from.y, to.y),
      zoom: 1 / between(1 / from.zoom, 1 / to.zoom),
    };
  }

  /** Gives the canvas one pixel for each of the screen's. Returns whether anything changed. */
  #measure() {
    const { canvas } = this;
    const room = /** @type {HTMLElement} */ (canvas.parentElement).getBoundingClientRect();
    const width = Math.max(Math.ceil(room.width * devicePixelRatio), 1);
    const height = Math.max(Math.ceil(room.height * devicePixelRatio), 1);
    const size = { width: width / devicePixelRatio, height: height / devicePixelRatio };
    if (width === canvas.width && height === canvas.height && size.width === this.size.width) return false;
    this.size = size;
    Object.assign(canvas, { width, height });
    Object.assign(canvas.style, { width: `${size.width}px`, height: `${size.height}px` });
    return true;
  }

  #resize() {
    if (!this.#measure()) return;
    this.#events.resized();
    // Resizing cleared the canvas, and waiting for the next frame would flicker.
    this.paintNow();
  }

  /** The window may move to a screen of another density without changing its size. */
  #watchDensity() {
    const changed = () => {
      this.#resize();
      this.#watchDensity();
    };
    matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener("change", changed, { once: true });
  }
}
