/**
 * @typedef {object} Link
 * @property {string} secret
 * @property {string} url
 * @property {string} name The model's name.
 * @property {string} note
 * @property {boolean} weights
 * @property {boolean} traces
 * @property {number} created In seconds, as is `expires`.
 * @property {number | null} expires
 *
 * @typedef {{view: string, note: string, weights: boolean, traces: boolean, expires_in: number | null}} Asked
 * @typedef {{shares: Link[], is_team: boolean, address: string}} Listing
 *
 * @typedef {{weights: boolean, traces: boolean}} Kept
 * @typedef {{place: string, count: number, texts: string[]}} Place
 *
 * @typedef {object} Sharing
 * @property {(kept: Kept) => Promise<{places: Place[]}>} remainingText
 * @property {(asked: Asked) => Promise<Link>} create
 */

export {};
