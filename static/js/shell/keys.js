/** The keyboard on a model's page. A new key is one row in KEYS. */

import { filled } from "viewer/canvas/camera";
import { opening } from "viewer/canvas/opening";
import { may } from "viewer/shell/capabilities";
import { pickModel, ZOOM_STEP } from "viewer/shell/controls";

/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * @typedef {object} KeyRow
 * @property {string[]} keys As `event.key` in lower case if a letter, after any of "Ctrl+" (or ⌘) and "Shift+".
 * @property {string} section The heading under which the help lists it.
 * @property {string} does
 * @property {(page: ModelPage, event: KeyboardEvent) => unknown} run
 *   Returns false to pass the key on to earlier rows.
 */

const STEP_PX = 80;
const GLIDE = { glide: true };
const ARROWS = ["ArrowLeft", "ArrowUp", "ArrowDown", "ArrowRight"];

/** Later rows are tried first. Modules that load later may add their own rows. @type {KeyRow[]} */
export const KEYS = [
  { section: "Move", keys: ARROWS, does: "Pan", run: pan },
  { section: "Move", keys: ["PageUp", "PageDown"], does: "Scroll by one window", run: turnPage },
  {
    section: "Move",
    keys: ["Home"],
    does: "Go to the start",
    run: ({ stage }) => stage.picture && stage.move(opening(stage.picture, stage.size), GLIDE),
  },
  { section: "Move", keys: ["End"], does: "Go to the end", run: goToEnd },
  { section: "Move", keys: ["+", "="], does: "Zoom in", run: ({ stage }) => stage.zoomBy(ZOOM_STEP) },
  { section: "Move", keys: ["-"], does: "Zoom out", run: ({ stage }) => stage.zoomBy(1 / ZOOM_STEP) },
  {
    section: "Move",
    keys: ["0"],
    does: "Actual size",
    run: ({ stage }) => stage.zoomBy(1 / stage.camera.zoom),
  },
  { section: "Move", keys: ["f"], does: "Fit the whole graph", run: ({ stage }) => stage.fit() },
  { section: "Open and close", keys: ["Enter"], does: "Open or close the selection", run: openSelection },
  { section: "Open and close", keys: ["Shift+Enter"], does: "Show it alone", run: openSelection },
  { section: "Open and close", keys: ["Backspace"], does: "Go back out", run: ({ roots }) => roots.leave() },
  { section: "Page", keys: ["Escape"], does: "Clear the selection", run: (page) => page.select("") },
  { section: "Page", keys: ["i"], does: "Show or hide the inspector", run: ({ side }) => side.toggle() },
  ...(may.manage ? [{ section: "Page", keys: ["o"], does: "Open another model", run: pickModel }] : []),
];

/** @param {ModelPage} page */
export function listenToKeys(page) {
  addEventListener("keydown", (event) => {
    const control = event.ctrlKey || event.metaKey;
    // Some keyboards type brackets with AltGr or Option.
    const typed = event.altKey && /^[[\]]$/.test(event.key);
    if ((event.altKey && !typed) || event.defaultPrevented || (!control && isForTarget(event))) return;
    const prefix = control && !typed ? "Ctrl+" : "";
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    // Shift is not part of a key's name where it only serves to type it, as for "?".
    for (const name of event.shiftKey ? [`${prefix}Shift+${key}`, prefix + key] : [prefix + key]) {
      const taken = KEYS.findLast((row) => row.keys.includes(name) && row.run(page, event) !== false);
      if (taken) return event.preventDefault();
    }
  });
}

/** Checks whether the focused element handles the key itself. @param {KeyboardEvent} event */
function isForTarget({ target, key }) {
  if (!(target instanceof Element)) return false;
  if (/^F\d+$/.test(key)) return target.closest("dialog") !== null;
  if (target.closest("input, textarea, select, dialog")) return true;
  if (key === "Enter") return target.closest("button, a, summary") !== null;
  return /^(Arrow|Page|Home|End)/.test(key) && target.closest("#side, #left, #answers") !== null;
}

/** @param {ModelPage} page @param {KeyboardEvent} event */
function pan({ stage }, { key }) {
  const [left, up, down, right] = ARROWS.map((arrow) => (arrow === key ? STEP_PX : 0));
  stage.scrollBy(right - left, down - up, GLIDE);
}

/** @param {ModelPage} page @param {KeyboardEvent} event */
function turnPage({ stage }, { key }) {
  const sign = key === "PageDown" ? 1 : -1;
  if (stage.picture?.scene.horizontal) stage.scrollBy(sign * (stage.size.width - STEP_PX), 0, GLIDE);
  else stage.scrollBy(0, sign * (stage.size.height - STEP_PX), GLIDE);
}

/** @param {ModelPage} page @param {KeyboardEvent} event */
function openSelection(page, event) {
  const box = page.stage.picture?.boxOf(page.store.state.selection);
  if (box?.enter && (event.shiftKey || !box.toggle)) page.enter(box.enter);
  else if (box?.key) page.toggle(box.key);
}

/** @param {ModelPage} page */
function goToEnd({ stage }) {
  const { picture, camera, size } = stage;
  if (!picture?.scene.boxes.length) return;
  const { boxes, horizontal } = picture.scene;
  /** @param {import("viewer/canvas/scene").Box} box */
  const endOf = (box) => (horizontal ? box.x + box.w : box.y + box.h);
  const last = boxes.reduce((farthest, box) => (endOf(box) > endOf(farthest) ? box : farthest));
  const end = horizontal
    ? { x: endOf(last), y: last.y + last.h / 2 }
    : { x: last.x + last.w / 2, y: endOf(last) };
  stage.move(filled({ ...end, zoom: camera.zoom }, picture, size), GLIDE);
}
