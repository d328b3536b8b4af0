/** The whole picture in a corner. It is painted once; only the window's outline moves. */

import { clamp, filled, visibleArea } from "viewer/canvas/camera";
import { plotBoxes, plotEdges } from "viewer/canvas/paint_dense";
import { HEADER_HEIGHT, isContainer } from "viewer/canvas/scene";
import { h } from "viewer/shell/dom";

/** @import { Size } from "viewer/canvas/camera" */
/** @import { Picture } from "viewer/canvas/picture" */
/** @import { Rect } from "viewer/canvas/scene" */
/** @import { Stage } from "viewer/canvas/stage" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** A long, thin graph is stretched to at least this width, so that it stays visible. */
const NARROWEST = 56;
const BROADEST = 110;
const LONGEST_SHARE = 0.45;
const WIDEST_SHARE = 0.4;
/** The width that stays for the zoom buttons. */
const BARS_PX = 260;
const NARROW_WINDOW = 520;
const SMALLEST_WINDOW_PX = 6;
const MARK_PX = 3;
/** The minimap's padding and border, and its distance from the window's corner. */
const SURROUND_PX = 28;

/** @param {ModelPage} page */
export function mountMinimap({ stage, store }) {
  const canvas = h("canvas");
  const [outline, spot] = ["minimap-window", "minimap-selection"].map((name) => h("div", { class: name }));
  const map = h(
    "div",
    { id: "minimap", "aria-hidden": "true", hidden: true },
    h("div", null, canvas, spot, outline),
  );
  /** @type {unknown[]} The inputs from which the bitmap was last painted. */
  let painted = [];
  /** @type {unknown} */
  let spotted;

  /** @param {Picture} picture @param {import("viewer/canvas/camera").Camera} camera */
  function update(picture, camera) {
    const { extent } = picture;
    const seen = visibleArea(camera, stage.size);
    const fits = extent.w <= seen.w && extent.h <= seen.h;
    map.hidden = fits || store.state.minimap === "off";
    const size = sizeFor(extent, stage.size);
    // On the first screen it gives way to the boxes, until the user moves.
    map.hidden ||= !store.state.camera && coversBox(size, picture, seen, camera.zoom);
    if (map.hidden) return;
    const sources = [picture, stage.marked, stage.palette, stage.size];
    if (sources.some((source, at) => source !== painted[at])) {
      paintMap(canvas, size, picture, stage);
      [painted, spotted] = [sources, undefined];
    }
    place(outline, seen, extent, size);
    if (spotted === stage.selected) return;
    spotted = stage.selected;
    const selection = picture.locate(stage.selected.key);
    spot.hidden = !selection;
    if (selection) place(spot, selection, extent, size);
  }
  stage.onPaint(update);
  store.subscribe((state, before) => state.minimap !== before.minimap && stage.paintNow());

  /** @param {PointerEvent} event */
  function follow({ clientX, clientY }) {
    const { picture, camera, size } = stage;
    if (!picture) return;
    const { left, top, width, height } = canvas.getBoundingClientRect();
    const { x, y, w, h } = picture.extent;
    const middle = { x: x + ((clientX - left) / width) * w, y: y + ((clientY - top) / height) * h };
    stage.move(filled({ ...middle, zoom: camera.zoom }, picture, size));
  }
  map.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    event.preventDefault();
    map.setPointerCapture(event.pointerId);
    follow(event);
  });
  map.addEventListener("pointermove", (event) => map.hasPointerCapture(event.pointerId) && follow(event));
  return map;
}

/** @param {Size} size The minimap's. @param {Picture} picture @param {Rect} seen @param {number} zoom */
function coversBox({ width, height }, { boxIndex, scene }, seen, zoom) {
  const [w, h] = [(width + SURROUND_PX) / zoom, (height + SURROUND_PX) / zoom];
  const under = boxIndex.within({ x: seen.x + seen.w - w, y: seen.y + seen.h - h, w, h });
  const top = seen.y + seen.h - h;
  return under
    .map((index) => scene.boxes[index])
    .some((box) => (isContainer(box) ? box.picker && box.y + HEADER_HEIGHT > top : box.kind !== "port"));
}

/** @param {Rect} extent @param {Size} room @returns {Size} */
function sizeFor({ w, h }, room) {
  const longest =
    h >= w ? room.height * LONGEST_SHARE : Math.min(room.width * WIDEST_SHARE, room.width - BARS_PX);
  const broadest = room.width < NARROW_WINDOW ? NARROWEST : BROADEST;
  const scale = Math.min(broadest / Math.min(w, h), longest / Math.max(w, h));
  return {
    width: Math.round(Math.max(w * scale, NARROWEST)),
    height: Math.round(Math.max(h * scale, NARROWEST)),
  };
}

/** Lays an element over a part of the Scene. @param {HTMLElement} element @param {Rect} rect @param {Rect} extent @param {Size} size */
function place(element, rect, extent, size) {
  /** @param {number} start @param {number} length @param {number} whole @param {number} room */
  function span(start, length, whole, room) {
    const [from, to] = [start, start + length].map((at) => clamp(at / whole, 0, 1) * room);
    const shown = Math.max(to - from, SMALLEST_WINDOW_PX);
    return [clamp((from + to - shown) / 2, 0, room - shown), shown].map(
      (pixels) => `${Math.round(pixels)}px`,
    );
  }
  const [left, width] = span(rect.x - extent.x, rect.w, extent.w, size.width);
  const [top, height] = span(rect.y - extent.y, rect.h, extent.h, size.height);
  Object.assign(element.style, { left, top, width, height });
}

/** @param {HTMLCanvasElement} canvas @param {Size} size @param {Picture} picture @param {Stage} stage */
function paintMap(canvas, size, picture, { marked, palette }) {
  const { extent, scene } = picture;
  const [width, height] = [size.width, size.height].map((length) => Math.round(length * devicePixelRatio));
  Object.assign(canvas, { width, height });
  Object.assign(canvas.style, { width: `${size.width}px`, height: `${size.height}px` });
  const image = new ImageData(width, height);
  const [scaleX, scaleY] = [(width - 1) / extent.w, (height - 1) / extent.h];
  const [shiftX, shiftY] = [-extent.x * scaleX, -extent.y * scaleY];
  const raster = { pixels: new Int32Array(image.data.buffer), width, height, scaleX, scaleY, shiftX, shiftY };
  const parts = { picture, marked, palette };
  plotEdges(raster, { ...parts, edges: [...scene.edges.keys()] });
  plotBoxes(raster, { ...parts, boxes: [...scene.boxes.keys()] });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.putImageData(image, 0, 0);
  if (!marked?.hits.size) return;

  // The graph is faded, so that the hits stand out from its colours.
  context.fillStyle = `${parts.palette.card}99`;
  context.fillRect(0, 0, width, height);
  context.fillStyle = parts.palette.hit;
  const least = MARK_PX * devicePixelRatio;
  for (const index of marked.hits.keys()) {
    const { x, y, w } = scene.boxes[index];
    context.fillRect(
      x * scaleX + shiftX - 1,
      y * scaleY + shiftY - 1,
      Math.max(w * scaleX, 2 * least),
      least,
    );
  }
}
