/** Figures at the sizes that viewer assumes for dims that are not set. */

/** @import { NodeRow, Tables } from "viewer/cost/types" */

/** @param {Record<string, number | string>} dims @param {string[]} [names] */
export const dimsText = (dims, names = Object.keys(dims)) =>
  names.map((name) => `${name} = ${dims[name]}`).join(", ");

/** Returns the node rows, with MACs and activations at the assumed sizes. @param {Tables} tables @returns {NodeRow[]} */
export function assumedRows({ nodes, assumed }) {
  return nodes.map((row) => {
    const figures = assumed?.nodes[row.key];
    return figures ? { ...row, macs: figures[0], activation_bytes: figures[1], own_macs: figures[2] } : row;
  });
}
