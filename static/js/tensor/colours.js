/** The one colour scale of the grid and the heat map. */

/**
 * Where a value lies, from -1 to 1: about zero when the range holds zero, else from its nearer end.
 * @param {number} value
 * @param {number[]} range
 */
export function strength(value, [least, greatest]) {
  const origin = Math.min(Math.max(0, least), greatest);
  const reach = Math.max(greatest - origin, origin - least);
  return reach > 0 ? (value - origin) / reach : 0;
}

/** The colour as CSS. @param {number} share From `strength`. @param {number} [opacity] At full strength. */
export function shade(share, opacity = 1) {
  const hue = share < 0 ? "--accent" : "--outgoing";
  return `color-mix(in srgb, var(${hue}) ${(Math.abs(share) * opacity * 100).toFixed(1)}%, transparent)`;
}
