/** Saves a tab's table as a CSV file, under a name that tells it from the model's other tables. */

import { saveFile } from "viewer/export/save_file";
import { csvFile } from "viewer/text/csv";

const LONGEST_NAME = 150;

/**
 * @param {import("viewer/shell/model_page").ModelPage} page
 * @param {import("viewer/text/csv").Cell[][]} lines
 * @param {string[]} words What the table holds, besides what the name of its tab says.
 */
export function saveCsv({ model, store }, lines, words) {
  const parts = new Set([store.state.panel, ...words].filter(Boolean));
  const name = [model.name.replace(/\.\w+$/, ""), ...parts].join("-").replace(/[^\p{L}\p{N}_.=-]+/gu, "_");
  saveFile(csvFile(lines), `${name.slice(0, LONGEST_NAME)}.csv`);
}
