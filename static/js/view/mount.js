/**
 * Adds the View menu, the instance pickers, the path, the branch switch, the minimap and the help. Loaded after the first
 * picture.
 */

import { byId } from "viewer/shell/dom";
import { float } from "viewer/shell/floating";
import { KEYS } from "viewer/shell/keys";
import { mountBranches } from "viewer/view/branches";
import { commandsOf } from "viewer/view/commands";
import { showHelp } from "viewer/view/help";
import { focusedKey } from "viewer/view/landmarks";
import { mountMenu } from "viewer/view/menu";
import { mountMinimap } from "viewer/view/minimap";
import { mountPath } from "viewer/view/path";
import { mountPickers } from "viewer/view/picker";
import { activeRepeatGroup, stepInstance, toggleUnrolled } from "viewer/view/repeat_groups";
import { mountSymbols } from "viewer/view/symbols";

/** @import { ModelPage } from "viewer/shell/model_page" */
/** @import { Box } from "viewer/canvas/scene" */

/** @param {(page: ModelPage, run: Box) => void} action */
const onRun = (action) => (/** @type {ModelPage} */ page) => {
  const repeat = activeRepeatGroup(page);
  return repeat ? action(page, repeat) : false;
};

/** Selects the box in the middle, as a starting point for the arrow keys. @param {ModelPage} page */
const selectMiddle = (page) => !page.store.state.selection && page.select(focusedKey(page.stage));

/** @param {ModelPage} page */
export async function mountView(page) {
  const section = "Repeated blocks";
  KEYS.push(
    ...commandsOf(page)
      .flat()
      .flatMap(({ key, label, run }) => (key ? { section: "View", keys: [key], does: label, run } : [])),
    { section, keys: ["["], does: "Previous instance", run: onRun((_, run) => stepInstance(page, run, -1)) },
    { section, keys: ["]"], does: "Next instance", run: onRun((_, run) => stepInstance(page, run, 1)) },
    { section, keys: ["r"], does: "Unroll or roll up", run: onRun(toggleUnrolled) },
    { section: "Move", keys: ["Enter"], does: "Select the box in the middle", run: selectMiddle },
    { section: "Page", keys: ["v"], does: "Open the View menu", run: () => byId("view-button").click() },
    { section: "Page", keys: ["?"], does: "List the keys", run: showHelp },
  );
  await Promise.all([page.addStyle("view"), page.addStyle("menu")]);
  mountMenu(page);
  mountSymbols(page);
  const overlays = [mountPickers, mountPath, mountBranches, mountMinimap].map((mount) => mount(page));
  const [pickers, path, branches, minimap] = overlays;
  byId("canvas").after(pickers);
  float("top-left", branches, path);
  float("bottom-right", minimap);
  for (const overlay of overlays) {
    overlay.addEventListener(
      "wheel",
      (event) => {
        event.preventDefault();
        page.stage.canvas.dispatchEvent(new WheelEvent("wheel", event));
      },
      { passive: false },
    );
  }
}
