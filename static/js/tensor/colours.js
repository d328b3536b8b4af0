/** The one colour scale of the grid and the heat map. */

const DEVIATIONS = 6;

/**
 * What the colours span. Far outliers lie beyond it, or all else would be pale.
 * @param {import("viewer/tensor/types").Statistics} found
 */
export function colourRange({ min, max, mean, deviation }) {
  const reach = DEVIATIONS * Number(deviation);
  const [low, high] = [-reach, reach].map((by) => Number((Number(mean) + by).toPrecision(3)));
  const range = [Math.max(Number(min), low), Math.min(Number(max), high)];
  return range[0] < range[1] ? range : [Number(min), Number(max)];
}

/**
 * Where a value lies, from -1 to 1: about zero when the range holds zero, else from its nearer end.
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
