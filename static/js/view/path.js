/**
 * Shows the names of the frames around the middle of the window, when one of their headers is out of view.
 */

import { visibleArea } from "viewer/canvas/camera";
import { containersAt, nameIn } from "viewer/canvas/frames";
import { h, icon, iconButton } from "viewer/shell/dom";
import { createPicker } from "viewer/view/picker";

/** @import { Box } from "viewer/canvas/scene" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {ModelPage} page */
export function mountPath(page) {
  const crumbs = h("div", { class: "path-crumbs" });
  const path = h("nav", { id: "path", "aria-label": "Module path", hidden: true }, crumbs);
  /** @type {Box[]} */
  let shown = [];
  /** @type {ReturnType<typeof createPicker> | undefined} */
  let picker;

  page.stage.onPaint((picture, camera) => {
    const top = visibleArea(camera, page.stage.size).y;
    const around = containersAt(picture, camera);
    const frames = around.some((box) => box.y < top) ? around : [];
    const repeat = frames.findLast((box) => box.picker && box.y < top);
    if (repeat) {
      picker ??= createPicker(page, repeat);
      picker.show(repeat);
      if (!picker.element.isConnected) path.prepend(picker.element);
    } else {
      picker?.element.remove();
    }
    if (frames.length === shown.length && frames.at(-1) === shown.at(-1)) return;
    shown = frames;
    path.hidden = frames.length === 0;
    crumbs.replaceChildren(...crumbsOf(page, frames));
  });
  return path;
}

/** @param {ModelPage} page @param {Box[]} frames */
function crumbsOf(page, frames) {
  const crumbs = frames.flatMap(({ key = "", title = "" }, depth) => [
    ...(depth ? [icon("chevron-right")] : []),
    h("button", { class: "crumb", title, onclick: () => page.goTo(key) }, nameIn(title)),
  ]);
  const { key = "", title, toggle } = frames.at(-1) ?? {};
  return toggle ? [...crumbs, iconButton("minus", `Close ${title}`, () => page.toggle(key))] : crumbs;
}
