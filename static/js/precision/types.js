/**
 * The report of a precision check, as viewer/precision/records.py declares it.
 *
 * @typedef {{name: string, op_type: string, error: number | null, key: string, note: string}} Layer
 *
 * @typedef {object} OutOfRange
 * @property {string} name
 * @property {string} key
 * @property {"activation" | "weight" | "mask"} kind
 * @property {number} nonzero
 * @property {number} vanishing
 * @property {number} largest
 *
 * @typedef {object} PrecisionReport
 * @property {string} to
 * @property {boolean} tolerance_met
 * @property {string} verdict
 * @property {Layer[]} layers
 * @property {string[]} exclude
 * @property {OutOfRange[]} overflow
 * @property {OutOfRange[]} vanish
 * @property {string} conversion
 * @property {number} samples
 * @property {string[]} notes
 */

export {};
