/**
 * The back end of standalone HTML. For any view, it returns the nearest Scene that was laid out in advance.
 */

import { saveFile } from "viewer/export/save_file";
import { ChunkStore } from "viewer/standalone/chunk_store";
import { fromFragment, showing, toFragment } from "viewer/state/view_state";

/** @import { Backend } from "viewer/backend/interface" */
/** @import { Scene, View } from "viewer/canvas/scene" */

const BLANK = fromFragment("");

/** @param {string} name */
const hasQuery = (name) => document.getElementById(`chunk-answer-${name}`) !== null;

/** @param {import("viewer/standalone/chunk_store").Unpack} unpack @param {boolean} hasWeights @returns {Backend} */
export function standaloneBackend(unpack, hasWeights) {
  const scenes = new ChunkStore(unpack, "scenes", (view) =>
    toFragment({ ...BLANK, ...showing(view), options: [] }),
  );
  const parts = new ChunkStore(unpack, "parts");
  const documentation = new ChunkStore(unpack, "documentation");
  const tensors = new ChunkStore(unpack, "tensors");
  /** @type {Scene | undefined} */
  let last;

  /** @param {View} view @returns {Promise<Scene>} */
  async function nearest(view) {
    for (const candidate of candidates(view, last)) {
      const scene = await scenes.get(candidate);
      if (scene) return scene;
    }
    return scenes.get({});
  }

  /**
   * Returns a Scene that shows a part: the given Scene if possible.
   * @param {Scene} scene @param {string} key @returns {Promise<Scene>}
   */
  async function revealing(scene, key) {
    const part = await parts.get(key);
    if (!part?.view) return scene;
    const home = boxIn(scene, part.box) < 0 ? ((await scenes.get(part.view)) ?? scene) : scene;
    return { ...home, revealed: boxIn(home, part.box) };
  }

  /** @param {string} key */
  async function saveTensor(key) {
    const { name, chunk, problem } = await tensors.get(key);
    if (problem) throw new Error(problem);
    saveFile(await unpack(chunk).blob(), `${name.replace(/[^\w.-]+/g, "_") || "tensor"}.npy`);
  }

  return {
    isPrecomputed: true,
    saveTensor: hasWeights ? saveTensor : undefined,
    hasQuery,
    async query(name) {
      if (hasQuery(name)) return unpack(`answer-${name}`).json();
      throw new Error(
        "This standalone HTML file does not hold that result. Open the model in viewer to see it.",
      );
    },
    index: () => unpack("index").json(),
    async scene(view, reveal) {
      const scene = await nearest(view);
      last = reveal ? await revealing(scene, reveal) : scene;
      return last;
    },
    async details(key) {
      const part = await parts.get(key);
      if (part?.documentation !== undefined)
        part.details.sections.push(await documentation.get(part.documentation));
      if (part) return part.details;
      throw new Error(
        key.includes(">>")
          ? "The rest is too long for standalone HTML. Open the model in viewer to see it."
          : "This page has no such part. Select something in the graph.",
      );
    },
  };
}

/**
 * Yields the stored views that can replace a view, best first.
 * @param {View} view @param {Scene | undefined} shown @returns {Generator<View>}
 */
function* candidates(view, shown) {
  const { root = "", grouping, picks = [], unrolled = [] } = view;
  const from = shown && (shown.view.root ?? "") === root ? shown : undefined;
  yield view;
  if (grouping) {
    yield { root, grouping };
    // A large group is flat only as a part of its graph.
    if (grouping === "flat" && from && !from.flat)
      for (const crumb of from.crumbs.toReversed()) yield { root: crumb.root, grouping };
  }
  const opened = unrolled.findLast((key) => !from?.view.unrolled?.includes(key));
  const picked = picks.findLast((key) => !from?.view.picks?.includes(key));
  if (opened) yield { root, unrolled: [opened] };
  if (picked) yield { root, picks: [picked] };
  const isFirst = from?.boxes.some((box) => box.picker && box.picker.keys[0] === picked);
  const inside = opened ?? (isFirst ? undefined : picked);
  if (from && inside && from.boxes.some((box) => box.key === inside || box.picker?.keys.includes(inside)))
    yield { root: inside };
  yield { root };
}

/** @param {Scene} scene @param {string} key */
function boxIn({ boxes }, key) {
  return boxes.findIndex(
    (box) =>
      key &&
      !["port", "stub", "output"].includes(box.kind) &&
      (box.key === key || box.enter === key || (box.kind !== "group" && box.members?.includes(key))),
  );
}
