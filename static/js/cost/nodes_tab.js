/** The Nodes tab: every node with what it holds and costs. */

import { assumedRows, dimsText } from "viewer/cost/assumed";
import { cachedQuery } from "viewer/panel/query_cache";
import { Table } from "viewer/panel/table";
import { bytesText, countText } from "viewer/text/figures";

/** @type {import("viewer/panel/table").Column<import("viewer/cost/types").NodeRow>[]} */
const COLUMNS = [
  { title: "Node", value: (row) => row.name, path: true, width: "minmax(150px, 3fr)" },
  { title: "Operator", value: (row) => row.op_type, width: "minmax(100px, 1.4fr)" },
  { title: "Module", value: (row) => row.module, path: true, width: "minmax(90px, 2fr)" },
  { title: "Domain", value: (row) => row.domain, csvOnly: true },
  { title: "Inside", value: (row) => row.inside ?? "", csvOnly: true },
  { title: "Type", value: (row) => row.dtype, width: "76px" },
  { title: "Output shape", value: (row) => row.shape, width: "minmax(110px, 2fr)" },
  { title: "Parameters", value: (row) => row.parameters, numeric: true, format: countText },
  { title: "Weight bytes", value: (row) => row.weight_bytes, csvOnly: true },
  { title: "MACs", value: (row) => row.macs, numeric: true, format: countText, width: "72px" },
  { title: "Activations", value: (row) => row.activation_bytes, numeric: true, format: bytesText },
  { title: "Key", value: (row) => row.key, csvOnly: true },
  { title: "Own parameters", value: (row) => row.own_parameters, csvOnly: true },
  { title: "Own weight bytes", value: (row) => row.own_weight_bytes, csvOnly: true },
  { title: "Own MACs", value: (row) => row.own_macs, csvOnly: true },
];

/** @param {HTMLElement} element @param {import("viewer/shell/model_page").ModelPage} page */
export function mountTab(element, page) {
  const columns = COLUMNS.map((column) => ({ ...column }));
  const sized = columns.filter(({ title }) => ["MACs", "Activations", "Own MACs"].includes(title));
  const lastRow = async () => (await cachedQuery(page, "tables")).unlisted;
  const table = new Table(page, { noun: "node", columns, keyOf: (row) => row.key, lastRow });
  element.append(table.element);
  return {
    async refresh() {
      /** @type {import("viewer/cost/types").Tables} */
      const tables = await cachedQuery(page, "tables");
      const sizes = tables.assumed && dimsText(tables.assumed.dims);
      // A saved file has no note, so its column titles say what was assumed.
      for (const column of sized) column.unit = sizes ? `assuming ${sizes}` : undefined;
      const notes = [...(sizes ? [`MACs and activations assume ${sizes}.`] : []), ...tables.notes];
      table.show(assumedRows(tables), notes.join(" "));
    },
  };
}
