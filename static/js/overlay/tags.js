/** Paints small labels on the borders of boxes, and mixes the colours for labels and tints. */

import { textWidth } from "viewer/canvas/scene";

/** @import { Frame } from "viewer/canvas/paint" */
/** @import { Box } from "viewer/canvas/scene" */

export const TAG_SIZE = 10;
export const TAG_HEIGHT = 14;

/** Returns a colour from tokens.css, such as "danger". @param {string} name */
export const token = (name) =>
  getComputedStyle(document.documentElement)
    .getPropertyValue(`--${name.replace(/^--/, "")}`)
    .trim();

/** @param {string} colour As "#rrggbb". */
const channelsOf = (colour) => [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16));

/** @param {string} from @param {string} to @param {number} share The proportion of `to` in the mix. */
export function mixed(from, to, share) {
  const ends = channelsOf(to);
  const channels = channelsOf(from).map((start, at) => Math.round(start + (ends[at] - start) * share));
  return `#${channels.map((channel) => channel.toString(16).padStart(2, "0")).join("")}`;
}

/**
 * Approximates the WCAG contrast ratio, well enough to choose a text colour.
 * @param {string} one @param {string} other
 */
export function contrast(one, other) {
  const lights = [one, other].map((colour) => {
    const [red, green, blue] = channelsOf(colour).map((channel) => (channel / 255) ** 2.2);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  });
  return Math.max(...lights) / Math.min(...lights);
}

/**
 * Identifies a box, and the copies that painting makes of it. The key alone is not enough, because the
 * collapsed stacks of a repeat group share one.
 * @param {Box} box
 */
export const identityOf = (box) => box.members ?? `${box.kind} ${box.key}`;

/** @param {string} text */
export const tagWidth = (text) => Math.max(textWidth(text, TAG_SIZE) + 8, TAG_HEIGHT);

/**
 * Paints a tag. The point (x, y) is the left or right end of its lower edge.
 * @param {Frame} frame
 * @param {{x: number, y: number, end: "left" | "right", scale: number}} place
 * @param {string} text
 * @param {{fill: string, line: string, ink: string}} colours
 */
export function paintTag({ context }, { x, y, end, scale }, text, { fill, line, ink }) {
  const width = tagWidth(text);
  const left = end === "left" ? 0 : -width;
  context.save();
  context.transform(scale, 0, 0, scale, x, y);
  context.beginPath();
  context.roundRect(left + 0.5, 0.5 - TAG_HEIGHT, width, TAG_HEIGHT, 4);
  context.fillStyle = fill;
  context.fill();
  context.lineWidth = 1;
  context.strokeStyle = line;
  context.stroke();
  context.fillStyle = ink;
  context.textAlign = "center";
  context.fillText(text, left + 0.5 + width / 2, -3);
  context.restore();
}
