/** Chooses which instance an open repeat group shows, and unrolls the group to show all instances. */

import { centredOn, filled, visibleArea } from "viewer/canvas/camera";
import { ancestorsOf, containersAt } from "viewer/canvas/frames";
import { isConnector, valuesOn } from "viewer/canvas/scene";
import { cameraAfter } from "viewer/view/landmarks";

/** @import { Picture } from "viewer/canvas/picture" */
/** @import { Box } from "viewer/canvas/scene" */
/** @import { Stage } from "viewer/canvas/stage" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * Returns the selection and its frames, then the frames around the middle of the window.
 * @param {Stage} stage
 */
function nearbyBoxes({ picture, camera, selected }) {
  if (!picture) return [];
  const box = picture.boxOf(selected.key);
  return [
    ...(box ? [box, ...ancestorsOf(picture.scene, box)] : []),
    ...containersAt(picture, camera).reverse(),
  ];
}

/** @param {Box} repeat */
export const isUnrolled = ({ kind, picker }) => kind === "frame" && picker?.current === -1;

/** Returns the open repeat group that the keyboard shortcuts act on. @param {ModelPage} page */
export function activeRepeatGroup({ stage }) {
  const { picture, camera, size } = stage;
  const tabVisible = picture?.boxIndex
    .within(visibleArea(camera, size))
    .map((index) => picture.scene.boxes[index]);
  return [...nearbyBoxes(stage), ...(tabVisible ?? [])].find((box) => box.picker);
}

/**
 * Returns the instance that was requested last, even if not yet drawn. In an unrolled group, it returns the
 * nearest instance.
 * @param {ModelPage} page @param {Box} repeat
 */
function currentInstance({ store, stage }, { picker }) {
  const { keys = [], current = -1 } = picker ?? {};
  const candidates = current < 0 ? nearbyBoxes(stage).map((box) => box.key ?? "") : store.state.picks;
  return candidates.map((key) => keys.indexOf(key)).find((index) => index >= 0) ?? Math.max(current, 0);
}

/** @param {ModelPage} page @param {string[]} keys @param {string} key */
const picksWith = ({ store }, keys, key) => [
  ...store.state.picks.filter((other) => !keys.includes(other)),
  key,
];

/** Checks whether two boxes differ in size by no more than their texts explain. @param {Box} one @param {Box} other */
const isAlike = (one, other) => Math.abs(one.w / other.w - 1) < 0.2 && Math.abs(one.h / other.h - 1) < 0.05;

/** @param {ModelPage} page @param {Box} repeat @param {number} step @param {{holdPicker?: boolean}} [how] */
export function stepInstance(page, repeat, step, how) {
  pickInstance(page, repeat, currentInstance(page, repeat) + step, how);
}

/**
 * Shows another instance. The camera and the selection move to the matching parts of that instance.
 * @param {ModelPage} page @param {Box} repeat @param {number} index
 * @param {{holdPicker?: boolean}} [how] Keeps the group's header still instead, because the mouse is on it.
 */
export function pickInstance(page, repeat, index, { holdPicker = false } = {}) {
  const { keys = [], current = -1 } = repeat.picker ?? {};
  const key = keys[index];
  if (!key) return;
  if (current < 0) return void page.goTo(key);
  page.redraw(
    { picks: picksWith(page, keys, key) },
    {
      arrive(before, after) {
        const { camera, selected, size } = page.stage;
        const shown = keys.find((instance) => before.boxOf(instance)) ?? "";
        const selection = counterpart(selected.key, before, shown, after, key);
        const [from, to] = holdPicker || !shown ? [repeat.key ?? "", repeat.key ?? ""] : [shown, key];
        const [was, now] = [before.boxOf(from), after.boxOf(to)];
        // Standalone HTML holds the other instances only as they first appear, whatever is open in this one.
        if (!page.can.layOut && !(was && now && isAlike(was, now))) {
          const place = after.boxOf(key) ?? after.collapsedStackOf(key);
          const kept = selection && !after.locate(selection) && place ? key : selection;
          const rect = after.locate(kept) ?? place;
          return { selection: kept, camera: rect && filled(centredOn(camera, size, rect), after, size) };
        }
        if (!was || !now) return { selection, camera };
        const dx = now.x - was.x + (holdPicker ? now.w - was.w : 0);
        return { selection, camera: { ...camera, x: camera.x + dx, y: camera.y + now.y - was.y } };
      },
    },
  );
}

/**
 * Unrolls a repeat group, or rolls it up to show only the current instance.
 * @param {ModelPage} page @param {Box} repeat
 */
export function toggleUnrolled(page, repeat) {
  const { stage, store } = page;
  const { key = "", picker } = repeat;
  if (!picker) return;
  const others = store.state.unrolled.filter((other) => other !== key);
  const change = isUnrolled(repeat)
    ? { unrolled: others, picks: picksWith(page, picker.keys, picker.keys[currentInstance(page, repeat)]) }
    : { unrolled: [...others, key], closed: store.state.closed.filter((other) => other !== key) };
  page.redraw(change, {
    arrive(before, after) {
      const { camera, size } = stage;
      const [was, now] = [before.boxOf(key), after.boxOf(key)];
      if (!was || !now || was.y < visibleArea(camera, size).y)
        return { camera: cameraAfter(stage, before, after) };
      const held = { ...camera, x: camera.x + now.x - was.x, y: camera.y + now.y - was.y };
      return { camera: after.scene.horizontal ? filled(held, after, size) : held };
    },
  });
}

/**
 * Returns the indexes of an instance's box and the boxes in it. Stubs and ports are left out, because they
 * vary.
 * @param {Picture} picture @param {string} key
 */
function partsOf(picture, key) {
  const { boxes } = picture.scene;
  const first = picture.indexOf(key);
  if (first < 0) return [];
  const inside = new Set([first]);
  for (let index = first; index < boxes.length; index++) {
    if (inside.has(boxes[index].parent ?? -1) && !isConnector(boxes[index])) inside.add(index);
  }
  return [...inside];
}

/**
 * Finds the box, row or value of another instance that matches a key. All instances have the same boxes in
 * the same order.
 * @param {string} key
 * @param {Picture} before @param {string} from The instance's key.
 * @param {Picture} after @param {string} to
 */
function counterpart(key, before, from, after, to) {
  const [parts, others] = [partsOf(before, from), partsOf(after, to)];
  if (!key || parts.length !== others.length) return key;
  /** @param {Picture} picture @param {number} box */
  const valuesOf = ({ scene, links }, box) => [
    ...new Set(links.edgesFrom.get(box)?.flatMap((edge) => valuesOn(scene.edges[edge]))),
  ];
  for (const [at, index] of parts.entries()) {
    const [box, other] = [before.scene.boxes[index], after.scene.boxes[others[at]]];
    if (box.key === key) return other.key ?? key;
    const row = box.rows?.findIndex((candidate) => candidate[2] === key) ?? -1;
    if (row >= 0) return other.rows?.[row]?.[2] || key;
    const output = valuesOf(before, index).indexOf(key);
    if (output >= 0) return valuesOf(after, others[at])[output] ?? key;
  }
  return key;
}
