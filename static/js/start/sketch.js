/** The start page's illustration: a residual block, drawn by the same code that draws real models. */

import { paint } from "viewer/canvas/paint";
import { currentPalette } from "viewer/canvas/palette";
import { Picture } from "viewer/canvas/picture";
import { h } from "viewer/shell/dom";

const SIZE = { width: 260, height: 260 };

/** @type {import("viewer/canvas/scene").Scene} */
const SCENE = {
  ...SIZE,
  view: {},
  start: 0,
  crumbs: [],
  labels: [],
  boxes: [
    { kind: "input", x: 116, y: 4, w: 68, h: 24, title: "image" },
    {
      kind: "node",
      x: 20,
      y: 58,
      w: 124,
      h: 46,
      title: "Conv",
      family: "layer",
      rows: [["W", "[3, 3, 5, 5]"]],
    },
    { kind: "node", x: 50, y: 128, w: 64, h: 24, title: "Relu", family: "activation" },
    { kind: "node", x: 120, y: 182, w: 60, h: 24, title: "Add", family: "math" },
    { kind: "output", x: 106, y: 230, w: 88, h: 24, title: "features" },
  ],
  edges: [
    { key: "", source: 0, target: 1, points: [140, 28, 82, 58] },
    { key: "", source: 1, target: 2, points: [82, 104, 82, 128] },
    { key: "", source: 2, target: 3, points: [82, 152, 140, 182] },
    { key: "", source: 0, target: 3, points: [160, 28, 196, 76, 196, 134, 160, 182] },
    { key: "", source: 3, target: 4, points: [150, 206, 150, 230] },
  ],
};

export function sketch() {
  const canvas = h("canvas", { class: "sketch", "aria-hidden": "true" });
  function draw() {
    canvas.width = SIZE.width * devicePixelRatio;
    canvas.height = SIZE.height * devicePixelRatio;
    const style = getComputedStyle(document.documentElement);
    const parts = {
      context: /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d")),
      picture: new Picture(SCENE),
      palette: { ...currentPalette(), background: "transparent" },
      font: style.getPropertyValue("--mono"),
      highlights: [],
    };
    paint(parts, { x: SIZE.width / 2, y: SIZE.height / 2, zoom: 1 }, SIZE);
  }
  new MutationObserver(draw).observe(document.documentElement, { attributeFilter: ["data-theme"] });
  draw();
  return canvas;
}
