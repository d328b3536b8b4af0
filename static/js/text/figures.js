/** Numbers as people read them. */

/** Three digits and a unit, as in viewer/ir/text.py. @param {number} count @param {string[]} units */
function scaled(count, units) {
  let [amount, step] = [count, 0];
  while (Math.abs(amount) >= 999.5 && step < units.length - 1) [amount, step] = [amount / 1000, step + 1];
  return `${step ? amount.toPrecision(3) : Number(amount.toPrecision(3))} ${units[step]}`.trim();
}

/** @param {number} count */
export const countText = (count) => scaled(count, ["", "K", "M", "G", "T", "P", "E"]);

/** @param {number} bytes */
export const bytesText = (bytes) => scaled(bytes, ["B", "kB", "MB", "GB", "TB", "PB"]);

/** @param {string[]} names @param {number} most */
export const listText = (names, most) =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");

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

/** @param {number} microseconds */
export function timeText(microseconds) {
  const [size, unit] = microseconds < 999.5 ? [1, "µs"] : microseconds < 999_500 ? [1e3, "ms"] : [1e6, "s"];
  return `${Number((microseconds / size).toPrecision(3))} ${unit}`;
}

/** @param {number | string} number @param {number} [digits] */
export function numberText(number, digits = 4) {
  if (typeof number === "string" || (Number.isInteger(number) && Math.abs(number) < 1e7))
    return String(number);
  const size = Math.abs(number);
  return size < 1e-3 || size >= 1e5
    ? number.toExponential(digits - 2)
    : String(Number(number.toPrecision(digits)));
}

/** @param {number} error */
export const errorText = (error) => numberText(error, 3);
