/** What the View menu and its keys do. */

import { opening, opensWhole } from "viewer/canvas/opening";
import { showHint } from "viewer/shell/notices";
import { remember, rememberOption } from "viewer/state/preferences";
import { cameraAfter, focusedKey } from "viewer/view/landmarks";

/** @import { ModelPage } from "viewer/shell/model_page" */
/** @import { ViewState } from "viewer/state/view_state" */

/**
 * @typedef {object} Command
 * @property {string} label
 * @property {string} [key]
 * @property {string} [hint]
 * @property {boolean} [keepsLayout] The command needs no new layout, so standalone HTML has it too.
 * @property {(page: ModelPage) => void} run
 * @property {(page: ModelPage) => boolean} [isOn] Returns the state of a command that is a switch.
 */

/**
 * The commands, grouped as in the menu. The options are OPTIONS in viewer/diagram/view.py.
 * @type {Command[][]}
 */
const COMMANDS = [
  [
    {
      label: "Group into modules",
      key: "g",
      keepsLayout: true,
      hint: "When off, the graph is flat",
      run: toggleGrouping,
      isOn: isGrouped,
    },
    { label: "Open all", key: "e", run: (page) => changeView(page, { all: "open", open: [], closed: [] }) },
    { label: "Close all", key: "c", run: closeAll },
    {
      label: "Back to the first screen",
      key: "a",
      keepsLayout: true,
      run: ({ store }) =>
        store.push({
          root: "",
          only: [],
          all: "",
          grouping: "",
          open: [],
          closed: [],
          picks: [],
          unrolled: [],
          camera: null,
        }),
    },
  ],
  [
    { label: "Fold weight chains", hint: "Nodes that compute from weights alone", ...unless("weights") },
    { label: "Fold shape arithmetic", hint: "Nodes that only compute a shape", ...unless("arithmetic") },
    { label: "Fold QDQ pairs", hint: "QuantizeLinear followed by DequantizeLinear", ...unless("qdq") },
    {
      label: "Fold well-known chains",
      hint: "LayerNorm, GELU, rotary embedding and others",
      ...unless("chains"),
    },
  ],
  [
    { label: "Node names", ...when("names") },
    { label: "Tensor names", hint: "The name of the value on each edge", ...when("tensor-names") },
    { label: "Shapes", ...unless("no-shapes") },
    { label: "Attributes", ...unless("no-attributes") },
    { label: "Long edges", hint: "When off, a long edge is a stub at each end", ...when("long-edges") },
    { label: "Left to right", key: "h", ...when("horizontal") },
  ],
  [
    {
      label: "Minimap",
      key: "m",
      keepsLayout: true,
      hint: "Shown while part of the graph is out of sight",
      run({ store }) {
        store.replace({ minimap: store.state.minimap ? "" : "off" });
        remember({ minimap: !store.state.minimap });
      },
      isOn: ({ store }) => !store.state.minimap,
    },
  ],
];

/** Returns the commands that the page's back end can carry out. @param {ModelPage} page */
export function commandsOf({ can }) {
  const groups = COMMANDS.map((group) => group.filter(({ keepsLayout }) => keepsLayout || can.layOut));
  return groups.filter((group) => group.length);
}

/** Makes a switch that is on while the View has this option. @param {string} option */
function when(option) {
  /** @param {ModelPage} page */
  const isOn = (page) => page.store.state.options.includes(option);
  /** @param {ModelPage} page */
  function run(page) {
    const others = page.store.state.options.filter((other) => other !== option);
    rememberOption(option, !isOn(page));
    changeView(page, { options: isOn(page) ? others : [...others, option] });
  }
  return { isOn, run };
}

/** @param {string} option */
function unless(option) {
  const { isOn, run } = when(option);
  return { run, isOn: (/** @type {ModelPage} */ page) => !isOn(page) };
}

/** @param {ModelPage} page */
function isGrouped({ store, stage }) {
  return store.state.grouping ? store.state.grouping === "grouped" : stage.picture?.scene.flat === false;
}

/** @param {ModelPage} page */
function toggleGrouping(page) {
  if (isGrouped(page)) changeView(page, { grouping: "flat" });
  else changeView(page, { grouping: "grouped" }, isUntouched(page) ? undefined : focusedKey(page.stage));
}

/** Closes every box. A flat graph is grouped first, since its modules have no boxes to close. @param {ModelPage} page */
function closeAll(page) {
  const { store, stage } = page;
  const grouping = isGrouped(page) ? store.state.grouping : "grouped";
  const isOpen = stage.picture?.scene.boxes.some((box) => box.toggle === "close");
  if (!isOpen && isGrouped(page)) showHint("Nothing is open.");
  changeView(page, { all: "closed", open: [], closed: [], grouping });
}

/** @param {ModelPage} page */
const isUntouched = ({ store }) => !store.state.camera && !store.state.selection;

/**
 * Changes the view, and keeps the selection, or else the box nearest the middle, visible.
 * @param {ModelPage} page @param {Partial<ViewState>} change @param {string} [reveal]
 */
function changeView(page, change, reveal) {
  const { stage } = page;
  page.redraw(change, {
    reveal,
    arrive(before, after) {
      if (change.all === "closed" && !after.scene.boxes.some((box) => box.toggle))
        showHint("This graph has no modules or bodies to close.");
      if (isUntouched(page)) return {};
      const kept = opensWhole(after, stage.size) ? undefined : cameraAfter(stage, before, after);
      return { camera: kept ?? opening(after, stage.size) };
    },
  });
}
