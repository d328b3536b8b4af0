/** Presents a profile as a headline, tables and colours on the graph. */

import { Table } from "viewer/panel/table";
import { counted, shareText, timeText } from "viewer/text/figures";

/** @import { Column } from "viewer/panel/table" */
/** @import { Display } from "viewer/profile/tab" */
/** @import { KernelTime, ModuleTime, NodeTime, Profile } from "viewer/profile/types" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * Labels a node. Its name is not enough: it is the same in each call of a function, and it can be empty.
 * @param {{key: string, name: string}} row
 */
const placeOf = ({ key, name }) =>
  name && !key.includes(">") ? name : key.replace(/(^|>)n:/g, (_, step) => step && " > ");

/** @type {Column<{key: string, name: string, op_type: string}>[]} */
export const NODE_COLUMNS = [
  {
    title: "Node",
    value: (row) => row.name,
    format: (_, row) => placeOf(row),
    path: true,
    width: "minmax(150px, 3fr)",
  },
  { title: "Operator", value: (row) => row.op_type },
];

/** @param {number} number */
const rounded = (number) => Math.round(number * 100) / 100;

/** @param {ModelPage} page @param {Profile} profile @returns {Display} */
export function timesDisplay(page, profile) {
  const { total_us: total, unmatched_us: lost, nodes } = profile;

  /** @template Row @param {(row: Row) => number} of @returns {Column<Row>[]} */
  const timeColumns = (of) => [
    {
      title: "Time",
      value: (row) => rounded(of(row)),
      numeric: true,
      format: timeText,
      unit: "µs",
      width: "80px",
    },
    {
      title: "Share",
      value: (row) => rounded((100 * of(row)) / (total || 1)),
      numeric: true,
      format: (_, row) => shareText(of(row), total),
      unit: "%",
      width: "72px",
    },
  ];
  /** @type {Column<{executions: number}>} */
  const calls = { title: "Calls", value: (row) => rounded(row.executions), numeric: true, width: "68px" };
  /** @type {Column<NodeTime>[]} */
  const ofNodes = [
    ...NODE_COLUMNS,
    { title: "Ran as", value: (row) => row.ran_as.join(", ") },
    ...timeColumns((/** @type {NodeTime} */ row) => row.own_us),
    calls,
    { title: "Key", value: (row) => row.key, csvOnly: true },
  ];
  if (nodes.some((row) => row.total_us > row.own_us * 1.000001))
    ofNodes.push({
      title: "With nested",
      value: (row) => rounded(row.total_us),
      numeric: true,
      format: timeText,
      unit: "µs",
    });
  /** @type {Column<ModuleTime>[]} */
  const ofModules = [
    { title: "Module", value: (row) => row.name, path: true, width: "minmax(150px, 3fr)" },
    { title: "Kind", value: (row) => row.kind },
    ...timeColumns((/** @type {ModuleTime} */ row) => row.total_us),
  ];
  /** @type {Column<KernelTime>[]} */
  const ofOperators = [
    { title: "Operator", value: (row) => row.op_type },
    ...timeColumns((/** @type {KernelTime} */ row) => row.own_us),
    calls,
  ];
  /** @type {Column<KernelTime>[]} */
  const ofKernels = [
    { title: "Kernel", value: (row) => row.name, width: "minmax(150px, 3fr)" },
    ...ofOperators,
  ];

  /** @template {{key: string | null}} Row @param {string} title @param {string} noun @param {Column<Row>[]} columns @param {Row[]} rows @param {string} note */
  function list(title, noun, columns, rows, note) {
    const table = new Table(page, { noun, columns, keyOf: (row) => row.key, sortBy: "Time" });
    table.show(rows, note);
    return rows.length ? [{ title, table }] : [];
  }
  const runs = profile.runs === 1 ? "one run" : `mean of ${counted(profile.runs, "run")}`;
  const unmatched = lost ? `${shareText(lost, total)} matches no node` : "all of it matches a node";
  const whole = profile.run_us === null ? "" : ` A whole run takes ${timeText(profile.run_us)}.`;
  return {
    figure: timeText(total),
    summary: `in kernels, ${runs}${profile.warm_up ? " after warm-up" : ""}; ${unmatched}.${whole}`,
    lists: [
      ...list("Nodes", "node", ofNodes, nodes, ""),
      ...list("Modules", "module", ofModules, profile.modules, "Each includes those inside it."),
      ...list("Operators", "operator", ofOperators, profile.operators, "As they ran, after any fusing."),
      ...list("No match", "kernel", ofKernels, profile.unmatched, "Added or renamed by the runtime."),
    ],
    overlay: {
      title: "Time per run",
      kind: "number",
      values: new Map(nodes.map((row) => [row.key, row.total_us])),
      format: timeText,
      note: `Summed on closed boxes. Grey has no time of its own.${lost ? ` ${unmatched}.` : ""}`,
    },
  };
}
