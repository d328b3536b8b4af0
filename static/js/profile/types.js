/**
 * As in viewer/profile/report.py and values.py.
 * @typedef {{key: string, name: string, op_type: string, module: string, ran_as: string[], executions: number, own_us: number, total_us: number}} NodeTime
 * @typedef {{key: string, name: string, kind: string, total_us: number}} ModuleTime
 * @typedef {{key: string | null, name: string, op_type: string, executions: number, own_us: number}} KernelTime
 * @typedef {{key: string, name: string, op_type: string, value: number | string | null}} NodeValue
 * @typedef {{key: string, name: string, op_type: string, provider: string | null, inferred: boolean}} NodeProvider
 * @typedef {{provider: string, nodes: number, inferred_nodes: number, compiled_kernels: number, own_us: number}} ProviderShare
 * @typedef {{providers: ProviderShare[], nodes: NodeProvider[]}} Placement
 *
 * @typedef {object} Memory
 * @property {number} measured_peak_bytes
 * @property {number} baseline_bytes
 * @property {number} loaded_bytes
 * @property {number} running_peak_bytes
 * @property {number | null} estimated_bytes
 * @property {number} weight_bytes
 * @property {number | null} peak_activation_bytes
 *
 * @typedef {object} Profile
 * @property {"profile"} kind
 * @property {number} runs
 * @property {number} warm_up
 * @property {number} total_us
 * @property {number | null} run_us
 * @property {number} unmatched_us
 * @property {NodeTime[]} nodes
 * @property {ModuleTime[]} modules
 * @property {KernelTime[]} operators
 * @property {KernelTime[]} unmatched
 * @property {Memory | null} memory
 * @property {Placement | null} placement
 * @property {import("viewer/run/types").Fed[]} inputs
 * @property {string[]} notes
 *
 * @typedef {object} Values
 * @property {"values"} kind
 * @property {string[]} columns
 * @property {string} column
 * @property {"number" | "label"} type
 * @property {string} unit
 * @property {NodeValue[]} nodes
 * @property {string[]} unmatched
 * @property {string[]} ambiguous
 * @property {string[]} notes
 */

export {};
