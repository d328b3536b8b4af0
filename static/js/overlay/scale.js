/** Converts an overlay's totals to colours and text. */

import { isContainer } from "viewer/canvas/scene";
import { contrast, mixed, token } from "viewer/overlay/tags";
import { countText } from "viewer/text/figures";

/** @import { Figure, Overlay } from "viewer/overlay/overlay" */
/** @import { Total } from "viewer/overlay/totals" */
/** @import { Colours, Palette } from "viewer/canvas/palette" */
/** @import { Box } from "viewer/canvas/scene" */

/**
 * @typedef {object} Scale
 * @property {(total: Total) => Figure} figureOf
 * @property {Colours} none For a box with no value.
 * @property {{colours: string[], ticks: string[]}} [ramp]
 * @property {[label: string, colours: Colours][]} swatches
 */

const STEPS = 8;
const LABEL_FAMILIES = [
  "layer",
  "shape",
  "normalization",
  "attention",
  "pooling",
  "data",
  "reduce",
  "quantize",
];

/** @param {Overlay} overlay @param {Map<number, Total>} totals @param {Box[]} boxes @param {Palette} palette @returns {Scale} */
export function scaleOf(overlay, totals, boxes, palette) {
  const none = { fill: palette.stub, line: palette.outline, ink: palette.muted, wash: palette.background };
  const unknown = { text: "?", colours: palette.families.control };
  const scale =
    overlay.kind === "label"
      ? labelScale(overlay, totals, palette)
      : numberScale(overlay, totals, boxes, palette, none);
  const isUnknown = (/** @type {Total} */ total) => total.unknown > 0 && !total.labels.size;
  // A lower bound may be far below the true value, so it is left off the scale.
  const boundOf = (/** @type {Total} */ { amount }) =>
    amount ? { ...unknown, text: `≥ ${(overlay.format ?? countText)(amount)}` } : unknown;
  if ([...totals.values()].some(isUnknown))
    scale.swatches.push(["unknown, in whole or part", unknown.colours]);
  return { ...scale, none, figureOf: (total) => (isUnknown(total) ? boundOf(total) : scale.figureOf(total)) };
}

/**
 * Colour grows with the square root, so that a few large boxes do not leave all others alike.
 * @param {Overlay} overlay @param {Map<number, Total>} totals @param {Box[]} boxes @param {Palette} palette @param {Colours} none
 * @returns {Omit<Scale, "none">}
 */
function numberScale({ format = countText }, totals, boxes, palette, none) {
  let most = 0;
  for (const [at, { amount, unknown }] of totals)
    if (!unknown && !isContainer(boxes[at])) most = Math.max(most, Math.abs(amount ?? 0));
  const [low, middle, high] = ["heat-low", "heat-middle", "heat-high"].map(token);
  const steps = Array.from({ length: STEPS }, (_, step) => {
    const share = (2 * step) / (STEPS - 1);
    const fill = share < 1 ? mixed(low, middle, share) : mixed(middle, high, share - 1);
    const ink = contrast(fill, palette.text) > contrast(fill, palette.card) ? palette.text : palette.card;
    return { fill, line: mixed(fill, palette.text, 0.22), ink, wash: palette.background };
  });
  return {
    swatches: [],
    ramp: most
      ? { colours: steps.map(({ fill }) => fill), ticks: [0, most / 4, most].map(format) }
      : undefined,
    figureOf({ amount }) {
      if (!amount) return { text: "", colours: none };
      const step = Math.min(Math.floor(Math.sqrt(Math.abs(amount) / (most || 1)) * STEPS), STEPS - 1);
      return { text: format(amount), colours: steps[step] };
    },
  };
}

/**
 * Colours boxes by label. A box with several labels gets the colour of the most common label.
 * @param {Overlay} overlay @param {Map<number, Total>} totals @param {Palette} palette @returns {Omit<Scale, "none">}
 */
function labelScale({ values, colours: given = {}, minor = [], ownFirst }, totals, palette) {
  const all = [...new Set(values.values())].filter((label) => typeof label === "string").sort();
  const spare = LABEL_FAMILIES.filter((family) => !all.some((label) => given[label] === family));
  let taken = 0;
  /** @param {string} label @returns {Colours} */
  function coloursFor(label) {
    const name = Object.hasOwn(given, label) ? given[label] : (spare[taken++ % spare.length] ?? "math");
    if (palette.families[name]) return palette.families[name];
    const line = token(name);
    return { fill: mixed(palette.card, line, 0.28), line, ink: palette.text, wash: palette.background };
  }
  const colours = new Map(all.map((label) => [label, coloursFor(label)]));
  const inPicture = new Set([...totals.values()].flatMap(({ labels }) => [...labels.keys()]));
  return {
    swatches: [...colours].filter(([label]) => inPicture.has(label)),
    figureOf({ labels, unknown, own }) {
      /** @param {string} label */
      function rank(label) {
        if (ownFirst && label === own) return Infinity;
        return minor.includes(label) ? 0 : (labels.get(label) ?? 0);
      }
      const [label, ...others] = [...labels.keys()].sort((one, other) => rank(other) - rank(one));
      const rest = others.length > 1 ? [`${others.length} more`] : others;
      const text = [label, ...rest, ...(unknown ? ["?"] : [])].join(", ");
      return { text, colours: colours.get(label) ?? palette.families.math };
    },
  };
}
