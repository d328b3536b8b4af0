/** What this visitor may do. It only decides which controls show: the server checks for itself. */

/** @type {{manage: boolean, weights: boolean}} */
export const may = { manage: true, weights: true, ...Reflect.get(globalThis, "boot")?.may };
