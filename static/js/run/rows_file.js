/** Distinguishes a CSV file of input rows from a CSV file of values by node name. */

/** @import { DynamicDims } from "viewer/backend/interface" */

const NUMBER = /^[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?$/i;
const HEADER_WITHIN = 20;

/** @param {string} title */
const folded = (title) => title.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

/** @param {string} shape Such as "[N, 4]". */
const isTabular = (shape) => shape.split(",").length <= 2;

/**
 * Tells whether the start of a file looks like rows for these inputs: a header names one of them, or the rows
 * hold numbers and the model takes one table.
 * @param {string} head @param {DynamicDims["inputs"]} inputs
 * @param {boolean} isExpected Whether the user is choosing inputs, so that any table counts.
 */
export function looksLikeRows(head, inputs, isExpected) {
  const needed = inputs.filter((input) => !input.default);
  const names = needed.filter(({ shape }) => isTabular(shape)).map(({ name }) => folded(name));
  if (!names.length || isExpected) return names.length > 0;
  const rows = head
    .split(/[\r\n]+/, HEADER_WITHIN)
    .map((line) => line.split(/[,;\t|]/).map((cell) => cell.replaceAll('"', "").trim()))
    .filter((cells) => cells.some(Boolean));
  const named = (/** @type {string[]} */ cells) =>
    cells.filter((cell) => cell && names.includes(folded(cell)));
  if (rows.some((cells) => named(cells).length >= Math.min(2, needed.length))) return true;
  // A row of values by node name has the name, and a row of features may have a class.
  const numeric = rows.filter(
    (cells) => NUMBER.test(cells[0]) && cells.slice(1, -1).every((cell) => !cell || NUMBER.test(cell)),
  );
  return needed.length === 1 && 2 * numeric.length >= rows.length && numeric.length > 0;
}
