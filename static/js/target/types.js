/**
 * As in viewer/targets/devices/partitions.py.
 * @typedef {{name: string, op_type: string, reason: string, message: string, origin: string, key: string}} Fallback
 * @typedef {{summary: string, count: number, command: string | null, edits: string[][], is_estimate: boolean}} Fix
 *
 * @typedef {object} Partitions
 * @property {boolean} estimate
 * @property {string} source
 * @property {number} count
 * @property {number} nodes
 * @property {number} nodes_on_device
 * @property {number | null} macs
 * @property {number | null} macs_on_device
 * @property {number | null} crossing_bytes
 * @property {Fallback[]} fallback
 * @property {{nodes: string[]}[]} on_device
 * @property {Fix[]} fixes
 * @property {string[]} notes
 */

export {};
