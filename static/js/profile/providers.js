/** Presents the execution provider that ran each node of a profile. */

import { Table } from "viewer/panel/table";
import { NODE_COLUMNS } from "viewer/profile/times";
import { counted, shareText, timeText } from "viewer/text/figures";

/** @import { Column } from "viewer/panel/table" */
/** @import { Display } from "viewer/profile/tab" */
/** @import { NodeProvider, Placement, ProviderShare } from "viewer/profile/types" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {string} provider */
const short = (provider) => provider.replace(/ExecutionProvider$/, "");

/** @param {NodeProvider} row */
const labelOf = ({ provider, inferred }) => provider && short(provider) + (inferred ? " (inferred)" : "");

/** @param {ModelPage} page @param {Placement} placement @returns {Display} */
export function providersDisplay(page, { providers, nodes }) {
  const total = providers.reduce((sum, { own_us }) => sum + own_us, 0);
  /** @param {ProviderShare} share */
  function describe({ provider, nodes, inferred_nodes: inferred, compiled_kernels: compiled, own_us }) {
    const parts = [
      (nodes || !compiled) && counted(nodes, "node"),
      compiled &&
        counted(compiled, "compiled kernel") + (inferred ? ` (${counted(inferred, "node")}, inferred)` : ""),
    ];
    return `${short(provider)} ran ${parts.filter(Boolean).join(" and ")} in ${shareText(own_us, total)} of the time.`;
  }
  /** @type {Column<NodeProvider>[]} */
  const columns = [
    ...NODE_COLUMNS,
    { title: "Provider", value: (row) => labelOf(row) ?? "unknown" },
    { title: "Key", value: (row) => row.key, csvOnly: true },
  ];
  const table = new Table(page, { noun: "node", columns, keyOf: (row) => row.key });
  table.show(nodes);
  const devices = providers.map(({ provider }) => short(provider)).filter((name) => name !== "CPU");
  return {
    figure: timeText(total),
    summary: `in kernels. ${providers.map(describe).join(" ")}`,
    lists: [{ title: "Nodes", table }],
    overlay: {
      title: "Provider",
      kind: "label",
      values: new Map(nodes.map((row) => [row.key, labelOf(row)])),
      colours: { CPU: "outgoing", [devices[0]]: "added", [`${devices[0]} (inferred)`]: "layer" },
      ownFirst: true,
      minor: devices.flatMap((name) => [name, `${name} (inferred)`]),
      note: "A closed box has the CPU's colour if any node in it ran there. Grey has no kernel of its own.",
    },
  };
}
