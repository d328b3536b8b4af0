/** Colours the graph by a value for each node, with the figure on each box and a legend. */

import { showLegend, showWait } from "viewer/overlay/legend";
import { shown } from "viewer/overlay/painted";
import { scaleOf } from "viewer/overlay/scale";
import { identityOf, paintTag, TAG_SIZE, tagWidth } from "viewer/overlay/tags";
import { totalsOn } from "viewer/overlay/totals";
import { indexOf } from "viewer/panel/query_cache";

/** @import { Frame } from "viewer/canvas/paint" */
/** @import { Colours } from "viewer/canvas/palette" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * @typedef {object} Overlay
 * @property {string} title
 * @property {Map<string, number | string | null>} values
 *   Values by key. Null means unknown, and a missing key has no value.
 * @property {"number" | "label"} kind
 * @property {(amount: number) => string} [format]
 * @property {"sum" | "max"} [combine] How a closed box combines the values inside it. The default is a sum.
 * @property {Record<string, string>} [colours] For each label, a colour of tokens.css or an operator family.
 * @property {string[]} [minor] Labels that colour a box only when it has no other.
 * @property {boolean} [ownFirst] A node's own label outranks those of the nodes that are folded into its box.
 * @property {string} [note]
 * @property {() => void} [close] The action of the legend's close button. The default removes the overlay.
 *
 * @typedef {{text: string, colours: Colours}} Figure
 */

/** Below this zoom only the larger boxes have room for a figure. */
const FIGURE_ZOOM = 0.4;
const LEAST_BOX_PX = 14;
/** The width that the count of search hits needs at a box's corner. */
const HITS_WIDTH = 26;

/** @type {WeakMap<ModelPage, Map<string, Overlay>>} */
const owners = new WeakMap();

/**
 * Sets or removes an overlay. Only the overlay that was set last is shown.
 * @param {ModelPage} page @param {string} owner @param {Overlay | null} overlay
 */
export function setOverlay(page, owner, overlay) {
  const overlays = owners.get(page) ?? new Map();
  if (!owners.has(page)) page.events.addEventListener("index", () => overlays.size && apply(page));
  owners.set(page, overlays);
  overlays.delete(owner);
  if (overlay) overlays.set(owner, { close: () => setOverlay(page, owner, null), ...overlay });
  apply(page);
}

/** @param {ModelPage} page */
function apply(page) {
  const overlay = [...(owners.get(page)?.values() ?? [])].at(-1);
  page.events.dispatchEvent(new CustomEvent("overlay", { detail: overlay }));
  const index = indexOf(page);
  if (!overlay || !index) {
    shown.delete(page);
    if (overlay) showWait(overlay.title, overlay.close);
    else showLegend(null);
    return page.stage.dress("overlay", null);
  }
  page.stage.dress("overlay", (picture, palette) => {
    const { boxes } = picture.scene;
    const totals = totalsOn(overlay, index, picture);
    const scale = scaleOf(overlay, totals, boxes, palette);
    const figures = new Map([...totals].map(([at, total]) => [at, scale.figureOf(total)]));
    const tints = new Map([...figures].map(([at, { colours }]) => [identityOf(boxes[at]), colours]));
    shown.set(page, { overlay, scale, figures });
    showLegend(overlay, scale);
    return {
      tint: (box) => tints.get(identityOf(box)) ?? scale.none,
      layer: (frame) => paintFigures(frame, figures),
    };
  });
}

/** @param {Frame} frame @param {Map<number, Figure>} figures */
function paintFigures(frame, figures) {
  const { context, scene, palette, marked, zoom, font } = frame;
  const scale = Math.max(1, 0.85 / zoom);
  context.font = `600 ${TAG_SIZE}px ${font}`;
  for (const at of frame.boxes) {
    const figure = figures.get(at);
    if (!figure?.text || marked?.dim?.boxes[at]) continue;
    const box = scene.boxes[at];
    if (zoom < FIGURE_ZOOM && (box.h * zoom < LEAST_BOX_PX || box.w < tagWidth(figure.text) * scale))
      continue;
    const corner = box.x + box.w + 4 - (marked?.hits.has(at) ? HITS_WIDTH * scale : 0);
    // The figure must not overlap an arrowhead in the middle of the box.
    const x = Math.max(corner, box.x + box.w / 2 + 6 + tagWidth(figure.text) * scale);
    const colours = { fill: palette.card, line: figure.colours.line, ink: palette.text };
    paintTag(frame, { x, y: box.y + 4, end: "right", scale }, figure.text, colours);
  }
}
