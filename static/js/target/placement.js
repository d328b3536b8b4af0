/** Shows a device's report outside the tab: as colours on the graph, and above the inspector. */

import { boxShowing } from "viewer/find/marking";
import { setOverlay } from "viewer/overlay/overlay";
import { indexOf } from "viewer/panel/query_cache";
import { byId, h } from "viewer/shell/dom";
import { byReason, reasonOf } from "viewer/target/device";
import { counted } from "viewer/text/figures";

/** @import { Overlay } from "viewer/overlay/overlay" */
/** @import { ModelPage } from "viewer/shell/model_page" */
/** @import { Partitions } from "viewer/target/types" */

const MOST_SHOWN = 3;
const COLOURINGS = { device: "Colour by device", partition: "Colour by partition", "": "No colours" };

/** @param {ModelPage} page */
export function mountPlacement(page) {
  /** @type {{title: string, report: Partitions} | null} */
  let shown = null;
  const strip = h("section", { id: "placement-here", "aria-label": "Placement", hidden: true });
  const options = Object.entries(COLOURINGS).map(([value, text]) => h("option", { value }, text));
  /** @type {HTMLSelectElement} */
  const chooser = h("select", { "aria-label": "Colours of the target", onchange: paint }, options);

  function close() {
    chooser.value = "";
    paint();
  }

  function paint() {
    const overlay = shown && chooser.value ? overlayOf(shown.title, shown.report, chooser.value) : null;
    if (overlay && page.store.state.colour) page.store.replace({ colour: "" });
    setOverlay(page, "target", overlay && { ...overlay, close });
  }

  function explain() {
    const notices = shown ? noticesOf(shown.title, shown.report, page) : [];
    strip.hidden = !notices.length;
    strip.replaceChildren(...notices);
  }

  byId("side").prepend(strip);
  page.store.subscribe((state, before) => {
    if (state.selection !== before.selection) explain();
    if (shown && state.colour && state.colour !== before.colour) close();
  });
  page.events.addEventListener("index", explain);
  page.onScene(explain);
  return {
    chooser,
    /** @param {typeof shown} placed */
    show(placed) {
      shown = placed;
      paint();
      explain();
    },
  };
}

/** @param {string} title @param {Partitions} report @param {string} colouring @returns {Overlay} */
function overlayOf(title, { estimate, fallback, on_device: partitions }, colouring) {
  // The legend sorts its labels as text.
  const numbered = (/** @type {number} */ at) =>
    String(at + 1).padStart(String(partitions.length).length, "0");
  const labels = partitions.map((_, at) => (colouring === "device" ? "Device" : `Partition ${numbered(at)}`));
  const values = new Map(partitions.flatMap(({ nodes }, at) => nodes.map((key) => [key, labels[at]])));
  for (const { key } of fallback) values.set(key, "CPU");
  return {
    title: estimate ? `${title} (estimate)` : title,
    kind: "label",
    values,
    colours: { Device: "added", CPU: "outgoing" },
    ownFirst: true,
    minor: [...new Set(labels)],
    note: "A closed box has the CPU's colour if any node in it falls back. Grey does not run.",
  };
}

/** Says where the selected node runs, or why nodes in the selected box fall back. @param {string} title @param {Partitions} report @param {ModelPage} page */
function noticesOf(title, { estimate, fallback, on_device: partitions }, page) {
  const { selection } = page.store.state;
  if (!selection) return [];
  const [{ picture }, index] = [page.stage, indexOf(page)];
  const box = picture?.indexOf(selection) ?? -1;
  /** @param {string} place @param {string} heading @param {string[]} lines */
  const notice = (place, heading, lines) =>
    h(
      "div",
      { class: "finding-notice", "data-place": place },
      h(
        "div",
        null,
        h("h3", null, heading + (estimate ? " (estimate)" : "")),
        lines.map((line) => h("p", null, line)),
      ),
    );
  const own = fallback.find(({ key }) => key === selection);
  if (own)
    return [notice("cpu", `Falls back from ${title} to the CPU`, [`Reason: ${reasonOf(own)}.`, own.message])];
  const at = partitions.findIndex(({ nodes }) => nodes.includes(selection));
  const notices =
    at < 0 ? [] : [notice("device", `On ${title}, in partition ${at + 1} of ${partitions.length}`, [])];
  const inside =
    index && picture && box >= 0
      ? fallback.filter(({ key }) => boxShowing(index, picture, index.find(key)) === box)
      : [];
  if (!inside.length) return notices;
  const groups = byReason(inside);
  const lines = groups.slice(0, MOST_SHOWN).map((nodes) => `${nodes[0].message} (×${nodes.length})`);
  if (groups.length > MOST_SHOWN)
    lines.push(`${counted(groups.length - MOST_SHOWN, "more reason")} in the Target tab.`);
  return [...notices, notice("cpu", `${counted(inside.length, "node")} here on the CPU`, lines)];
}
