/** Writes tables as CSV that is safe to open in a spreadsheet. It escapes text as viewer/export/csv_table.py does. */

/** @typedef {string | number | null | undefined} Cell */

// biome-ignore lint/suspicious/noControlCharactersInRegex: Python's \s includes these characters.
const FORMULA = /^[\s\x1c-\x1f\x85]*[=+\-@]/;
/** @type {Record<string, string>} */
const ESCAPES = { "\t": "\\t", "\n": "\\n", "\r": "\\r" };

/** @param {string} control */
const escaped = (control) => ESCAPES[control] ?? `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`;

/**
 * Writes one cell. An unknown value is an empty field. Control characters become escapes, and text that a
 * spreadsheet would run as a formula gets an apostrophe.
 * @param {Cell} cell
 */
export function csvField(cell) {
  if (typeof cell !== "string") return String(cell ?? "");
  const text = (FORMULA.test(cell) ? "'" : "") + cell.replace(/\p{Cc}/gu, escaped);
  // In some locales Excel splits a line at semicolons, so they are quoted too.
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Makes the file. It starts with a byte order mark, which Excel needs to read UTF-8. @param {Cell[][]} lines */
export const csvFile = (lines) =>
  new Blob(["\ufeff", lines.map((line) => `${line.map(csvField).join(",")}\r\n`).join("")], {
    type: "text/csv",
  });
