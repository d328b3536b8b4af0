/** Formats numbers for people. tests/js/fixtures/figures.json keeps these functions equal to Python's. */

/** Rounds to three significant digits. An exact tie goes to the even digit, as in Python. @param {number} number */
function threeDigits(number) {
  const isTieAboveEven = /\.\d[02468]50*e/.test(number.toExponential(60));
  return (isTieAboveEven ? number * (1 - 1e-9) : number).toPrecision(3);
}

/** Writes three digits and a unit, as viewer/ir/text.py does. @param {number} count @param {string[]} units */
function scaled(count, units) {
  let step = 0;
  while (Math.abs(count) >= 999.5 * 1000 ** step && step < units.length - 1) step++;
  const digits = threeDigits(count / 1000 ** step);
  return `${step ? digits : Number(digits)} ${units[step]}`.trim();
}

/** @param {number} count */
export const countText = (count) => scaled(count, ["", "K", "M", "G", "T", "P", "E"]);

/** @param {number} bytes */
export const bytesText = (bytes) => scaled(bytes, ["B", "kB", "MB", "GB", "TB", "PB"]);

/** @param {string[]} names @param {number} most */
export const listText = (names, most) =>
  names.slice(0, most).join(", ") +
  (names.length > most ? ` and ${exactText(names.length - most)} more` : "");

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
  return `${Number(threeDigits(microseconds / size))} ${unit}`;
}

/**
 * Writes a value of a run. Its whole part is never rounded, unless it is a float above 2^53.
 * @param {number | string} number @param {number} [digits]
 */
export function numberText(number, digits = 4) {
  if (typeof number === "string" || Number.isSafeInteger(number)) return String(number);
  const size = Math.abs(number);
  return size >= 10 ** (digits - 1) && size < 2 ** 53 ? number.toFixed(1) : rounded(number, digits);
}

/** @param {number} number @param {number} digits */
function rounded(number, digits) {
  const size = Math.abs(number);
  return size && (size < 1e-3 || size >= 1e5)
    ? number.toExponential(digits - 2)
    : String(Number(number.toPrecision(digits)));
}

/** @param {number} error */
export const errorText = (error) => (Number.isSafeInteger(error) ? String(error) : rounded(error, 3));
