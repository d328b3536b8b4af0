/** The responses of the tensor route. These types must match those in viewer/tensors/. */

/**
 * @typedef {{dtype: string, formula: string, scope: string, source: string}} Real
 * @typedef {{name: string, dtype: string, shape: string[], notes: string[], siblings: number,
 *   real: Real | null, revision: string}} Overview
 * @typedef {{shape: string[], total: number[], corner: number[], rows: string[], columns: string[],
 *   stored: string[], real: string[] | null}} GridPage
 * @typedef {{of: string, count: string, zeros: string, nans: string, infinities: string, min: string,
 *   max: string, mean: string, deviation: string, bins: string[], edges: string[], whole: boolean}} Statistics
 * @typedef {{height: number, width: number, block: number[], cells: (number | null)[], broken: number[]}} Heat
 * @typedef {Record<string, string | number | boolean>} TensorQuery
 */

export {};
