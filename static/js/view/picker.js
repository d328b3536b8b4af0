/**
 * The controls on a repeat group's header. They are DOM elements, so that keyboards and screen readers
 * reach them.
 */

import { clamp, toScreen, visibleArea } from "viewer/canvas/camera";
import { captionLeft, captionWidth, nameIn } from "viewer/canvas/frames";
import { faceOf } from "viewer/canvas/paint_boxes";
import { FAR_ZOOM, TAG_SIZE } from "viewer/canvas/paint_far_titles";
import { HEADER_HEIGHT, PICKER_WIDTH, textWidth } from "viewer/canvas/scene";
import { h, iconButton } from "viewer/shell/dom";
import { coveredAreas, onCoverChange, overlaps } from "viewer/shell/floating";
import { isUnrolled, pickInstance, stepInstance, toggleUnrolled } from "viewer/view/repeat_groups";

/** @import { Box, Rect } from "viewer/canvas/scene" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * At a low zoom, a picker keeps this scale if it fits. It is hidden if even the smallest scale does not fit.
 */
const HANDY_SCALE = 0.9;
const SMALLEST_SCALE = 0.5;
const GAP_PX = 4;

/**
 * One picker. `show` gives it the repeat group's box from each new picture, so that the picker keeps the
 * focus.
 * @param {ModelPage} page @param {Box} repeat @param {{holdPicker?: boolean}} [how]
 */
export function createPicker(page, repeat, how) {
  let byPointer = false;
  const previous = iconButton("chevron-left", "Previous instance ([)", () =>
    stepInstance(page, repeat, -1, how),
  );
  const next = iconButton("chevron-right", "Next instance (])", () => stepInstance(page, repeat, 1, how));
  const unroll = h("button", { class: "picker-unroll", onclick: () => toggleUnrolled(page, repeat) });
  const list = h("select", {
    "aria-label": `Instance of ${repeat.title}`,
    onpointerdown: () => {
      byPointer = true;
    },
    onchange() {
      pickInstance(page, repeat, Number(list.value), how);
      // A focused list would capture the page's keyboard shortcuts.
      if (byPointer) page.stage.canvas.focus();
      byPointer = false;
    },
  });
  const element = h(
    "div",
    { class: "picker", role: "group", "aria-label": repeat.title },
    previous,
    list,
    next,
    unroll,
  );

  function fill() {
    const { titles = [], current = -1 } = repeat.picker ?? {};
    list.replaceChildren(
      ...(current < 0 ? [h("option", { value: -1, hidden: true }, "Go to…")] : []),
      ...titles.map((title, index) => h("option", { value: index }, nameIn(title))),
    );
    list.value = String(current);
    previous.hidden = next.hidden = current < 0;
    previous.ariaDisabled = String(current === 0);
    next.ariaDisabled = String(current === titles.length - 1);
    unroll.textContent = isUnrolled(repeat) ? "Roll up" : "All";
    unroll.title = isUnrolled(repeat) ? "Show one instance (R)" : "Unroll: show every instance (R)";
  }
  fill();
  return {
    element,
    /** @param {Box} box */
    show(box) {
      if (box === repeat) return;
      repeat = box;
      fill();
    },
  };
}

/**
 * Returns the wanted place if nothing floats there, or else a free place to its left or below it.
 * @param {Rect[]} covered @param {Rect} wanted @param {{left: number, bottom: number}} limits
 */
function clearOf(covered, wanted, { left, bottom }) {
  /** @param {Rect} place */
  const isFree = (place) => !covered.some((area) => overlaps(area, place));
  if (isFree(wanted)) return wanted;
  const beside = covered.map(({ x }) => ({ ...wanted, x: x - wanted.w - GAP_PX }));
  const below = covered.map(({ y, h }) => ({ ...wanted, y: y + h + GAP_PX }));
  return [
    ...beside.filter(({ x }) => left <= x && x < wanted.x).sort((one, other) => other.x - one.x),
    ...below.filter(({ y, h }) => wanted.y < y && y + h <= bottom).sort((one, other) => one.y - other.y),
  ].find(isFree);
}

/** @param {ModelPage} page */
export function mountPickers(page) {
  const layer = h("div", { id: "pickers" });
  /** @type {Map<string | undefined, ReturnType<typeof createPicker>>} */
  const pickers = new Map();
  /** @type {Box[]} */
  let repeats = [];
  page.onScene(({ scene }) => {
    repeats = scene.boxes.filter((box) => box.picker);
  });
  onCoverChange(() => repeats.length && page.stage.paintNow());
  page.stage.onPaint((_, camera) => {
    /** @type {Rect[] | undefined} */
    let covered;
    const { size } = page.stage;
    const { zoom } = camera;
    const seen = visibleArea(camera, size);
    const gone = new Set(pickers.keys());
    for (const repeat of repeats) {
      const right = Math.min(repeat.x + faceOf(repeat).w, seen.x + seen.w);
      const corner = toScreen(camera, size, { x: right, y: repeat.y + HEADER_HEIGHT / 2 });
      if (corner.y < 0 || corner.y > size.height) continue;
      const caption =
        zoom < FAR_ZOOM ? textWidth(`${repeat.title}  `, TAG_SIZE) : captionWidth(repeat) * zoom;
      const room = ((right - captionLeft(repeat, seen)) * zoom - caption) / PICKER_WIDTH;
      const scale = Math.min(clamp(zoom, HANDY_SCALE, 1.5), room);
      if (!(scale >= SMALLEST_SCALE)) continue;
      const [width, height] = [PICKER_WIDTH * scale, HEADER_HEIGHT * scale];
      const wanted = { x: corner.x - width, y: corner.y - height / 2, w: width, h: height };
      const limits = { left: corner.x - room * PICKER_WIDTH, bottom: corner.y + repeat.h * zoom - height };
      covered ??= coveredAreas();
      const place = clearOf(covered, wanted, { ...limits, bottom: Math.min(limits.bottom, size.height) });
      if (!place) continue;
      const picker = pickers.get(repeat.key) ?? createPicker(page, repeat, { holdPicker: true });
      if (!gone.delete(repeat.key)) layer.append(picker.element);
      pickers.set(repeat.key, picker);
      picker.show(repeat);
      const [x, y] = [place.x, place.y].map(Math.round);
      picker.element.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
    }
    for (const key of gone) {
      pickers.get(key)?.element.remove();
      pickers.delete(key);
    }
  });
  return layer;
}
