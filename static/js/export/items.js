/** What the Export menu offers. A new kind of file is one row in SECTIONS. */

import { copyImage, saveImage } from "viewer/export/images";
import { saveOneFile } from "viewer/export/standalone";
import { saveScript } from "viewer/export/script";
import { h } from "viewer/shell/dom";

/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * The menu's switches, which last as long as the page.
 * @typedef {{onScreen: boolean, transparent: boolean}} Choices
 *
 * An action, which may throw or reject with a message for the user, or else a switch.
 * @typedef {object} Item
 * @property {string} label
 * @property {string} [hint] Muted, at the right.
 * @property {(page: ModelPage) => unknown} offered Whether the backend and the browser can do it.
 * @property {(page: ModelPage, choices: Choices) => unknown} [run]
 * @property {keyof Choices} [switches]
 */

/** @param {ModelPage} page */
const draws = (page) => page.backend.image;

/** @param {ModelPage} page */
const packs = (page) => page.backend.oneFile && !page.model.sides;

/** @type {Item[][]} */
export const SECTIONS = [
  [
    { label: "PNG", hint: "image", offered: draws, run: (page, how) => saveImage(page, "png", how) },
    {
      label: "SVG",
      hint: "sharp at any size",
      offered: draws,
      run: (page, how) => saveImage(page, "svg", how),
    },
    { label: "Copy as PNG", offered: (page) => draws(page) && navigator.clipboard?.write, run: copyImage },
    { label: "Only what is on screen", offered: draws, switches: "onScreen" },
    { label: "Transparent background", offered: draws, switches: "transparent" },
  ],
  [
    {
      label: "DOT",
      hint: "for Graphviz",
      offered: (page) => draws(page) && !page.model.sides,
      run: (page, how) => saveImage(page, "dot", how),
    },
    {
      label: "Python script",
      hint: "with all weights",
      offered: (page) => page.backend.script && !page.model.sides,
      run: saveScript,
    },
  ],
  [
    {
      label: "One-file page",
      hint: "HTML, no weights",
      offered: packs,
      run: (page) => saveOneFile(page, false),
    },
    {
      label: "One-file page with weights",
      offered: (page) => packs(page) && Reflect.get(window, "boot").may?.weights !== false,
      run: (page) => saveOneFile(page, true),
    },
  ],
  [
    {
      label: "The model’s file",
      hint: "as stored here",
      offered: (page) => !page.backend.isEmbedded && Reflect.get(window, "boot").is_upload,
      run: (page) => h("a", { href: `api/models/${page.model.id}/download`, download: true }).click(),
    },
  ],
];
