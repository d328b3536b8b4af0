/** Numbers as people read them. */

const PREFIXES = ["", "K", "M", "G", "T", "P", "E"];

const UNITS = ["B", "kB", "MB", "GB", "TB"];

/** @param {number} bytes */
export function bytesText(bytes) {
  let [amount, unit] = [bytes, 0];
  while (amount >= 999.5 && unit < UNITS.length - 1) [amount, unit] = [amount / 1000, unit + 1];
  return `${amount.toFixed(unit && amount < 99.95 ? 1 : 0)} ${UNITS[unit]}`;
}

/** @param {string[]} names @param {number} most */
export const listText = (names, most) =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");

/** Three digits and a prefix: "4.09 G". @param {number} count */
export function countText(count) {
  let [amount, step] = [count, 0];
  while (Math.abs(amount) >= 999.5 && step < PREFIXES.length - 1) [amount, step] = [amount / 1000, step + 1];
  return `${Number(amount.toPrecision(3))} ${PREFIXES[step]}`.trim();
}

/** @param {number} count */
export const exactText = (count) => count.toLocaleString("en-US");

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${exactText(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} part @param {number} whole */
export function shareText(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  if (percent > 0 && percent < 0.1) return "<0.1%";
  return percent > 99.9 && percent < 100 ? ">99.9%" : `${Number(percent.toFixed(1))}%`;
}
