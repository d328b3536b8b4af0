/** The responses of the tensor route. These types must match those in viewer/tensors/. */

/**
 * @typedef {{dtype: string, formula: string, scope: string, source: string}} Real
 * @typedef {{name: string, dtype: string, shape: string[], notes: string[], siblings: number,
 *   real: Real | null, revision: string, media?: Offered}} Overview
 * @typedef {{views: ("tiles" | "mask" | "audio")[], last: boolean, rate: number, rate_source: string}} Offered
 * @typedef {{height: number, width: number, bytes: string}} Bitmap `bytes` is in Base64.
 * @typedef {{tiles: (Bitmap & {label: string, range: string, step: number})[], first: number, total: number,
 *   page: number}} Tiles
 * @typedef {Bitmap & {picture: Bitmap, channels: number, range?: string,
 *   classes: {name: string, share: number}[]}} Mask
 * @typedef {{bytes: string, channels: number, length: number, peak: number, broken: number}} Sound
 * @typedef {{shape: string[], total: number[], corner: number[], rows: string[], columns: string[],
 *   stored: string[], real: string[] | null}} GridPage
 * @typedef {{of: string, count: string, zeros: string, nans: string, infinities: string, min: string,
 *   max: string, mean: string, deviation: string, bins: string[], edges: string[], whole: boolean}} Statistics
 * @typedef {{height: number, width: number, block: number[], cells: (number | null)[], broken: number[]}} Heat
 * @typedef {Record<string, string | number | boolean>} TensorQuery
 */

export {};
