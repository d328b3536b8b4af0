/** Mouse, trackpad and touch on the canvas. */

import { clamp } from "viewer/canvas/camera";
import { Marquee } from "viewer/canvas/marquee";
import { preferences } from "viewer/state/preferences";

/** @import { Point } from "viewer/canvas/camera" */
/** @import { Hit } from "viewer/canvas/hit" */
/** @import { Stage } from "viewer/canvas/stage" */

const DRAG_THRESHOLD_PX = 4;
const LINE_PX = 32;
/**
 * A pinch sends many small steps and a mouse wheel sends one large step, so each step is limited to this
 * size.
 */
const LARGEST_ZOOM_STEP = 24;

/**
 * @param {Stage} stage
 * @param {object} actions
 * @param {(hit: Hit | undefined, event: MouseEvent) => void} actions.click
 * @param {(hit: Hit, event: MouseEvent) => void} actions.doubleClick
 * @param {(area: import("viewer/canvas/scene").Rect) => void} actions.enclose Gets the area of a Shift+drag.
 */
export function listenToPointer(stage, actions) {
  const { canvas } = stage;
  /** @type {Map<number, Point>} */
  const held = new Map();
  let dragged = false;
  const marquee = new Marquee(stage);
  /** @type {Hit | undefined} The picture may change under the pointer between the two clicks. */
  let firstClick;

  /** @param {{clientX: number, clientY: number}} event */
  function pointOf({ clientX, clientY }) {
    const { left, top } = canvas.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  }

  /** @param {Hit | undefined} hit */
  function hover(hit) {
    stage.light("hovered", hit?.key ?? "");
    canvas.style.cursor = hit ? "pointer" : "";
    canvas.title = hit ? hintFor(hit) : "";
  }

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button > 1) return;
    canvas.setPointerCapture(event.pointerId);
    held.set(event.pointerId, pointOf(event));
    dragged = held.size > 1;
    if (event.shiftKey && !event.button && !dragged) marquee.start(pointOf(event));
    // Text that stayed selected would take Ctrl+C, and Shift would extend it across the page.
    getSelection()?.removeAllRanges();
  });
  canvas.addEventListener("mousedown", (event) => {
    if (!event.shiftKey) return;
    event.preventDefault();
    canvas.focus({ preventScroll: true });
  });

  canvas.addEventListener("pointerup", () => {
    const area = marquee.end();
    if (area) actions.enclose(area);
  });

  canvas.addEventListener("pointermove", (event) => {
    const now = pointOf(event);
    const before = held.get(event.pointerId);
    if (!before) return hover(stage.hitAt(now));
    dragged ||= distance(before, now) > DRAG_THRESHOLD_PX;
    if (!dragged || marquee.stretch(now)) return;
    canvas.style.cursor = "grabbing";
    held.set(event.pointerId, now);
    const other = [...held].find(([id]) => id !== event.pointerId)?.[1];
    // In a pinch the picture follows the point between the fingers.
    const share = other ? 0.5 : 1;
    stage.scrollBy((before.x - now.x) * share, (before.y - now.y) * share);
    if (other) {
      const middle = { x: (now.x + other.x) / 2, y: (now.y + other.y) / 2 };
      stage.zoomBy(Math.max(distance(now, other), 1) / Math.max(distance(before, other), 1), middle);
    }
  });

  canvas.addEventListener("lostpointercapture", (event) => {
    held.delete(event.pointerId);
    marquee.end();
    if (dragged) canvas.style.cursor = "";
  });
  canvas.addEventListener("pointerleave", () => hover(undefined));

  canvas.addEventListener("click", (event) => {
    if (dragged) return;
    const hit = stage.hitAt(pointOf(event));
    if (event.detail % 2 === 1 || event.detail === 0) {
      firstClick = hit;
      actions.click(hit, event);
    } else if (firstClick?.box && firstClick.part !== "toggle") {
      actions.doubleClick(firstClick, event);
    }
  });

  /** @param {WheelEvent} event */
  function wheel(event) {
    event.preventDefault();
    const unit = [1, LINE_PX, stage.size.height][event.deltaMode];
    const [dx, dy] = [event.deltaX * unit, event.deltaY * unit];
    // Browsers report a trackpad's pinch as Ctrl+wheel, so that zooms in both modes.
    if (event.ctrlKey || event.metaKey || (preferences.wheelZooms && !event.shiftKey)) {
      stage.zoomBy(Math.exp(-clamp(dy, -LARGEST_ZOOM_STEP, LARGEST_ZOOM_STEP) / 100), pointOf(event));
    } else if (event.shiftKey && !dx) {
      stage.scrollBy(dy, 0);
    } else {
      stage.scrollBy(dx, dy);
    }
    hover(undefined);
  }
  canvas.addEventListener("wheel", wheel, { passive: false });
}

/** @param {Point} one @param {Point} other */
const distance = (one, other) => Math.hypot(one.x - other.x, one.y - other.y);

/** @param {Hit} hit */
function hintFor({ part, box }) {
  if (part === "toggle") return box?.toggle === "open" ? "Open in place" : "Close";
  if (box?.jump !== undefined) return "Go to the other end";
  return box?.enter && part === "box" ? "Shift+double-click to show it alone" : "";
}
