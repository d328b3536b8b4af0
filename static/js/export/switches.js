/** The switches that change an exported image. They last as long as the page. */

/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * @typedef {"onScreen" | "transparent" | "selection"} SwitchName
 * @typedef {Record<SwitchName, boolean> & {aspect?: string}} Choices
 * @typedef {{name: SwitchName, label: string, applies: (page: ModelPage) => boolean}} Switch
 */

/** @type {Switch[]} */
export const SWITCHES = [
  { name: "onScreen", label: "Only what is on screen", applies: () => true },
  { name: "transparent", label: "Transparent background", applies: () => true },
  { name: "selection", label: "Show the selection", applies: (page) => Boolean(page.store.state.selection) },
];
