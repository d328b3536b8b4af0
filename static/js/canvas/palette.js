/** The picture's colours, from templates/palette.json. */

import { byId } from "viewer/shell/dom";

/** @import { Box } from "viewer/canvas/scene" */

/**
 * A family's header, its border, the text on its header, and the inside of its opened frame.
 * @typedef {{fill: string, line: string, ink: string, wash: string}} Colours
 * @typedef {"background" | "card" | "text" | "muted" | "edge" | "outline" | "stub"} Surface
 * @typedef {Record<Surface | import("viewer/canvas/highlight").Tone, string> & {families: Record<string, Colours>}} Palette
 */

/** @type {Record<string, Palette>} */
const PALETTES = JSON.parse(byId("palette").textContent ?? "");

export function currentPalette() {
  return PALETTES[document.documentElement.dataset.theme ?? "light"];
}

/** @param {Palette} palette @param {Box} box */
export function coloursOf({ families }, box) {
  return (
    families[box.kind === "input" || box.kind === "output" ? box.kind : (box.family ?? "")] ?? families.custom
  );
}
