/** Tables as CSV files that are safe to open in a spreadsheet. */

import { h } from "viewer/shell/dom";

/** @typedef {string | number | null | undefined} Cell */

const URL_LIFE_MS = 60_000;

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
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), URL_LIFE_MS);
}
