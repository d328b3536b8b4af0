/** The controls on an open run's header. They are elements, so that keyboards and screen readers reach them. */

import { clamp, toScreen, visibleArea } from "viewer/canvas/camera";
import { captionLeft, captionWidth, nameIn } from "viewer/canvas/frames";
import { FAR_ZOOM, TAG_SIZE } from "viewer/canvas/paint_far_titles";
import { HEADER_HEIGHT, PICKER_WIDTH, textWidth } from "viewer/canvas/scene";
import { h, iconButton } from "viewer/shell/dom";
import { pickInstance, stepInstance, toggleUnrolled } from "viewer/view/repeat_groups";

/** @import { Box } from "viewer/canvas/scene" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** Zoomed out, a picker keeps this scale where there is room, and goes where there is none for the smallest. */
const HANDY_SCALE = 0.9;
const SMALLEST_SCALE = 0.5;

/**
 * One picker. `show` gives it a run's box, and again that of each new picture, so that it keeps the focus.
 * @param {ModelPage} page @param {Box} run @param {{holdPicker?: boolean}} [how]
 */
export function createPicker(page, run, how) {
  let byPointer = false;
  const previous = iconButton("chevron-left", "Previous instance ([)", () =>
    stepInstance(page, run, -1, how),
  );
  const next = iconButton("chevron-right", "Next instance (])", () => stepInstance(page, run, 1, how));
  const unroll = h("button", { class: "picker-unroll", onclick: () => toggleUnrolled(page, run) });
  const list = h("select", {
    "aria-label": `Instance of ${run.title}`,
    onpointerdown: () => {
      byPointer = true;
    },
    onchange() {
      pickInstance(page, run, Number(list.value), how);
      // A focused list would swallow the page's keys.
      if (byPointer) page.stage.canvas.focus();
      byPointer = false;
    },
  });
  const element = h(
    "div",
    { class: "picker", role: "group", "aria-label": run.title },
    previous,
    list,
    next,
    unroll,
  );

  function fill() {
    const { titles = [], current = -1 } = run.picker ?? {};
    list.replaceChildren(
      ...(current < 0 ? [h("option", { value: -1, hidden: true }, "Go to…")] : []),
      ...titles.map((title, index) => h("option", { value: index }, nameIn(title))),
    );
    list.value = String(current);
    previous.hidden = next.hidden = current < 0;
    previous.ariaDisabled = String(current === 0);
    next.ariaDisabled = String(current === titles.length - 1);
    unroll.textContent = current < 0 ? "Roll up" : "All";
    unroll.title = current < 0 ? "Show one instance (R)" : "Unroll: show every instance (R)";
  }
  fill();
  return {
    element,
    /** @param {Box} box */
    show(box) {
      if (box === run) return;
      run = box;
      fill();
    },
  };
}

/** @param {ModelPage} page */
export function mountPickers(page) {
  const layer = h("div", { id: "pickers" });
  /** @type {Map<string | undefined, ReturnType<typeof createPicker>>} */
  const pickers = new Map();
  /** @type {Box[]} */
  let runs = [];
  page.onScene(({ scene }) => {
    runs = scene.boxes.filter((box) => box.picker);
  });
  page.stage.onPaint((_, camera) => {
    const { size } = page.stage;
    const { zoom } = camera;
    const seen = visibleArea(camera, size);
    const gone = new Set(pickers.keys());
    for (const run of runs) {
      const right = Math.min(run.x + run.w, seen.x + seen.w);
      const corner = toScreen(camera, size, { x: right, y: run.y + HEADER_HEIGHT / 2 });
      if (corner.y < 0 || corner.y > size.height) continue;
      const caption = zoom < FAR_ZOOM ? textWidth(`${run.title}  `, TAG_SIZE) : captionWidth(run) * zoom;
      const room = ((right - captionLeft(run, seen)) * zoom - caption) / PICKER_WIDTH;
      const scale = Math.min(clamp(zoom, HANDY_SCALE, 1.5), room);
      if (!(scale >= SMALLEST_SCALE)) continue;
      const picker = pickers.get(run.key) ?? createPicker(page, run, { holdPicker: true });
      if (!gone.delete(run.key)) layer.append(picker.element);
      pickers.set(run.key, picker);
      picker.show(run);
      const [x, y] = [corner.x - PICKER_WIDTH * scale, corner.y - (HEADER_HEIGHT / 2) * scale].map(
        Math.round,
      );
      picker.element.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
    }
    for (const key of gone) {
      pickers.get(key)?.element.remove();
      pickers.delete(key);
    }
  });
  return layer;
}
