/** A file's numbers or labels as a headline, tables and the graph's colours. */

import { Table } from "viewer/panel/table";
import { NODE_COLUMNS } from "viewer/profile/times";
import { counted, countText, exactText } from "viewer/text/figures";

/** @import { Column } from "viewer/panel/table" */
/** @import { Display } from "viewer/profile/tab" */
/** @import { NodeValue, Values } from "viewer/profile/types" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {ModelPage} page @param {Values} values @param {"sum" | "max"} combine @returns {Display} */
export function valuesDisplay(page, values, combine) {
  const { column, nodes, type, unit } = values;
  const numeric = type === "number";
  const withUnit = (/** @type {string} */ text) => (unit && unit !== "%" ? `${text} ${unit}` : text + unit);
  /** @param {number} amount */
  function short(amount) {
    if (amount && Math.abs(amount) < 1e-3) return withUnit(amount.toExponential(2));
    return withUnit(unit ? exactText(Number(amount.toPrecision(3))) : countText(amount));
  }
  const exact = (/** @type {number} */ amount) => withUnit(String(Number(amount.toPrecision(12))));
  /** @type {Column<NodeValue>[]} */
  const columns = [
    ...NODE_COLUMNS,
    {
      title: column,
      value: (row) => row.value,
      numeric,
      format: numeric ? exact : undefined,
      width: "minmax(120px, 1fr)",
    },
  ];
  const table = new Table(page, {
    noun: "node",
    columns,
    keyOf: (row) => row.key,
    sortBy: column,
    subject: column,
  });
  table.show(nodes);

  const lost = [
    ...values.unmatched.map((name) => [name, "No node has this name"]),
    ...values.ambiguous.map((name) => [name, "Several nodes have this name"]),
  ];
  /** @type {Column<string[]>[]} */
  const ofLost = [
    { title: "Name", value: ([name]) => name, width: "minmax(150px, 2fr)" },
    { title: "Why", value: ([, why]) => why },
  ];
  const lostTable = new Table(page, { noun: "name", columns: ofLost, keyOf: () => null });
  lostTable.show(lost);

  const closed = combine === "sum" ? "Summed on closed boxes." : "A closed box shows its largest.";
  const isSigned = nodes.some(({ value }) => typeof value === "number" && value < 0);
  const examples = lost.slice(0, 2).map(([name]) => name);
  const missed = `${counted(lost.length, "name")} matched no single node: ${examples.join(", ")}`;
  return {
    figure: counted(nodes.length, "node"),
    summary: `matched; ${lost.length ? missed + (lost.length > 2 ? "…" : ".") : "no name is left over."}`,
    lists: [{ title: "Nodes", table }, ...(lost.length ? [{ title: "No match", table: lostTable }] : [])],
    overlay: {
      title: column,
      kind: type,
      // The file says nothing of a node whose label is blank.
      values: new Map(nodes.filter(({ value }) => numeric || value).map(({ key, value }) => [key, value])),
      format: short,
      combine,
      note: numeric
        ? `${closed}${isSigned ? " Colour is by size, whatever the sign." : ""}`
        : "A closed box has the colour of its most common label.",
    },
  };
}
