/** What the Export menu offers. A new kind of file is one row in SECTIONS. */

import { copyImage, saveImage } from "viewer/export/images";
import { saveScript } from "viewer/export/script";
import { saveStandaloneHtml } from "viewer/export/standalone";
import { SWITCHES } from "viewer/export/switches";
import { may } from "viewer/shell/capabilities";
import { h } from "viewer/shell/dom";

/** @import { Choices, Switch } from "viewer/export/switches" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * An action, which may throw or reject with a message for the user, or else a switch.
 * @typedef {object} Item
 * @property {string} label
 * @property {string} [hint] Grey text at the right of the label.
 * @property {(page: ModelPage) => unknown} offered Whether the backend and the browser can do it.
 * @property {(page: ModelPage, choices: Choices) => unknown} [run]
 * @property {Switch} [switches]
 */

/** @param {ModelPage} page */
const exportsImages = (page) => page.can.exportImage;

/** @param {ModelPage} page */
const exportsStandalone = (page) => page.can.exportStandalone;

/** @type {Item[][]} */
export const SECTIONS = [
  [
    { label: "PNG", hint: "image", offered: exportsImages, run: (page, how) => saveImage(page, "png", how) },
    {
      label: "SVG",
      hint: "sharp at any size",
      offered: exportsImages,
      run: (page, how) => saveImage(page, "svg", how),
    },
    {
      label: "PDF",
      hint: "for print",
      offered: exportsImages,
      run: (page, how) => saveImage(page, "pdf", how),
    },
    {
      label: "Copy as PNG",
      offered: (page) => exportsImages(page) && navigator.clipboard?.write,
      run: copyImage,
    },
    {
      label: "Figure…",
      hint: "for a slide or a paper",
      offered: exportsImages,
      run: async (page, how) => (await import("viewer/export/figure")).openFigureDialog(page, how),
    },
  ],
  SWITCHES.map((switches) => ({ label: switches.label, offered: exportsImages, switches })),
  [
    {
      label: "DOT",
      hint: "for Graphviz",
      offered: (page) => page.can.exportDot,
      run: (page, how) => saveImage(page, "dot", how),
    },
    {
      label: "Python script",
      hint: "with all weights",
      offered: (page) => page.can.exportScript,
      run: saveScript,
    },
  ],
  [
    {
      label: "Standalone HTML",
      hint: "no weights",
      offered: exportsStandalone,
      run: (page) => saveStandaloneHtml(page, false),
    },
    {
      label: "Standalone HTML with weights",
      offered: (page) => exportsStandalone(page) && may.weights,
      run: (page) => saveStandaloneHtml(page, true),
    },
  ],
  [
    {
      label: "The model’s file",
      hint: "as stored here",
      offered: (page) => page.can.downloadModel,
      run: (page) => h("a", { href: page.backend.modelFile?.(page.model.id), download: true }).click(),
    },
  ],
];
