/** The one colour scale of the grid and the heat map. */

const DEVIATIONS = 6;

/**
 * Returns the range that the colours cover. It excludes far outliers, which would make all other values pale.
 * @param {import("viewer/tensor/types").Statistics} found
 */
export function colourRange({ min, max, mean, deviation }) {
  const reach = DEVIATIONS * Number(deviation);
  const [low, high] = [-reach, reach].map((by) => Number((Number(mean) + by).toPrecision(3)));
  const range = [Math.max(Number(min), low), Math.min(Number(max), high)];
  return range[0] < range[1] ? range : [Number(min), Number(max)];
}

/**
 * Maps a value to between -1 and 1. It is measured from zero if the range includes zero, or else from the end
 * nearer to zero.
 * @param {number} value
 * @param {number[]} range
 */
export function strength(value, [least, greatest]) {
  const origin = Math.min(Math.max(0, least), greatest);
  const reach = Math.max(greatest - origin, origin - least);
  return reach > 0 ? (Math.min(Math.max(value, least), greatest) - origin) / reach : 0;
}

/** The colour as CSS. @param {number} share From `strength`. @param {number} [opacity] At full strength. */
export function shade(share, opacity = 1) {
  const hue = share < 0 ? "--accent" : "--outgoing";
  return `color-mix(in srgb, var(${hue}) ${(Math.abs(share) * opacity * 100).toFixed(1)}%, transparent)`;
}
