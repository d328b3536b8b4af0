/** The Weights tab: every stored tensor, labelled by what uses it. */

import { addFileBytes } from "viewer/cost/file_rows";
import { cachedQuery } from "viewer/panel/query_cache";
import { Table } from "viewer/panel/table";
import { bytesText, countText } from "viewer/text/figures";

/** @type {import("viewer/panel/table").Column<import("viewer/cost/types").WeightRow>[]} */
const COLUMNS = [
  { title: "Used by", value: (row) => row.label, path: true, width: "minmax(170px, 3fr)" },
  { title: "Stored name", value: (row) => row.name, path: true, width: "minmax(120px, 2fr)" },
  { title: "Kind", value: (row) => row.kind, width: "98px" },
  { title: "Type", value: (row) => row.dtype, width: "76px" },
  { title: "Shape", value: (row) => row.shape, width: "minmax(110px, 1fr)" },
  { title: "Readers", value: (row) => row.readers, numeric: true, width: "76px" },
  { title: "Parameters", value: (row) => row.parameters, numeric: true, format: countText },
  { title: "Bytes", value: (row) => row.bytes, numeric: true, format: bytesText, width: "80px" },
  { title: "File bytes", value: (row) => row.file_bytes ?? null, csvOnly: true },
];

/** @param {HTMLElement} element @param {import("viewer/shell/model_page").ModelPage} page */
export function mountTab(element, page) {
  /** @type {import("viewer/cost/types").WeightRow[]} */
  let weights = [];
  const table = new Table(page, {
    noun: "weight",
    columns: COLUMNS,
    keyOf: (row) => row.key,
    sortBy: "Bytes",
    lastRow: async () => addFileBytes(weights, (await cachedQuery(page, "bytes")).root),
  });
  element.append(table.element);
  return {
    async refresh() {
      ({ weights } = await cachedQuery(page, "tables"));
      table.show(weights);
    },
  };
}
