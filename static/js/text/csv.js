/** Tables as CSV files that are safe to open in a spreadsheet. */

import { saveFile } from "viewer/export/save_file";

/** @typedef {string | number | null | undefined} Cell */

/** An unknown is an empty field. Text that a spreadsheet would run as a formula gets an apostrophe. @param {Cell} cell */
function field(cell) {
  if (typeof cell !== "string") return String(cell ?? "");
  const text = /^(\s*[=+\-@]|[\t\r\n])/.test(cell) ? `'${cell}` : cell;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {string} name @param {Cell[][]} lines */
export function saveCsv(name, lines) {
  // Excel needs the byte order mark to read UTF-8.
  const text = `\ufeff${lines.map((line) => line.map(field).join(",")).join("\r\n")}\r\n`;
  saveFile(new Blob([text], { type: "text/csv" }), name);
}
