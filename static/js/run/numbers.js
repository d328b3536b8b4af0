/** A run's numbers as people read them. */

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
