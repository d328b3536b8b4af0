/** The picture's colours, from templates/palette.json. */

import { ancestorsOf, isGroupFrame } from "viewer/canvas/frames";
import { byId } from "viewer/shell/dom";

/** @import { Box, Scene } from "viewer/canvas/scene" */

/**
 * A family's header, its border, the text on its header, and the inside of its opened frame.
 * @typedef {{fill: string, line: string, ink: string, wash: string}} Colours
 * @typedef {"background" | "card" | "text" | "muted" | "edge" | "outline" | "stub" | "hit" | "onHit"} Surface
 * @typedef {{wash: string, band: string, line: string}} Level A group frame's inside, header and border.
 * @typedef {Record<Surface | import("viewer/canvas/highlight").Tone, string> & {families: Record<string, Colours>, nesting: Level[], tint?: (box: Box) => Colours | undefined}} Palette
 */

/** @type {Record<string, Palette>} */
const PALETTES = JSON.parse(byId("palette").textContent ?? "");

export function currentPalette() {
  return PALETTES[document.documentElement.dataset.theme ?? "light"];
}

/** @param {Palette} palette @param {Box} box */
export function coloursOf({ families, tint }, box) {
  const tinted = tint?.(box);
  if (tinted) return tinted;
  return (
    families[box.kind === "input" || box.kind === "output" ? box.kind : (box.family ?? "")] ?? families.custom
  );
}

/**
 * Returns a frame's colours. They alternate by depth, so that a frame differs from the frame around it.
 * @param {Palette} palette @param {Scene} scene @param {Box} box @returns {Level}
 */
export function levelOf(palette, scene, box) {
  if (isGroupFrame(box)) return palette.nesting[ancestorsOf(scene, box).length % palette.nesting.length];
  if (box.kind === "graph") return { wash: palette.background, band: palette.stub, line: palette.outline };
  const { wash, fill, line } = coloursOf(palette, box);
  return { wash, band: fill, line };
}
