/** Draws the bitmaps of tiles and masks. Their colours are data, and so are the same in both themes. */

import { h } from "viewer/shell/dom";

const BROKEN = [255, 0, 64];
const STOPS = [
  [20, 16, 60],
  [50, 90, 145],
  [35, 150, 140],
  [110, 205, 90],
  [253, 235, 60],
];
const HUES = "4e79a7 f28e2b 59a14f edc948 b07aa1 17becf ff9da7 9c755f b6e880 6a3d9a 006d5b ffffff 808080";

/** The colour of each level. The level after the last is for NaN and infinity. */
export const RAMP = Array.from({ length: 255 }, (_, level) => {
  const at = (level / 255) * (STOPS.length - 1);
  return STOPS[Math.floor(at)].map((low, part) => low + (STOPS[Math.floor(at) + 1][part] - low) * (at % 1));
});
export const CLASS_COLOURS = HUES.split(" ").map((hex) =>
  [0, 2, 4].map((at) => Number.parseInt(hex.slice(at, at + 2), 16)),
);

/** @param {string} text In Base64. */
export function bytesOf(text) {
  const raw = atob(text);
  return new Uint8Array(raw.length).map((_, at) => raw.charCodeAt(at));
}

/**
 * @param {import("viewer/tensor/types").Bitmap} bitmap
 * @param {number[][] | null} colours Null if the bitmap holds RGB.
 * @param {string} label
 */
export function canvasOf({ width, height, bytes }, colours, label) {
  const [levels, image] = [bytesOf(bytes), new ImageData(width, height)];
  image.data.fill(255);
  for (let at = 0; at < width * height; at++)
    image.data.set(colours ? (colours[levels[at]] ?? BROKEN) : levels.subarray(3 * at, 3 * at + 3), 4 * at);
  const canvas = h("canvas", { width, height, role: "img", "aria-label": label });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}
