/** The tabs of the Answers panel. A new one is a module that exports `mountTab`, and one line in TABS. */

import { may } from "viewer/shell/may";

/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * The panel calls `refresh` when the tab is first shown, and again after the sizes or the file have changed. It
 * shows the wait and any error. Calls never overlap.
 * @typedef {{refresh: () => unknown}} Mounted
 *
 * @typedef {object} Tab
 * @property {string} name As in links.
 * @property {string} title
 * @property {(page: ModelPage) => boolean} [available] Always, if left out.
 * @property {() => Promise<{mountTab: (element: HTMLElement, page: ModelPage) => Mounted | Promise<Mounted>}>} load
 */

/** In a comparison it is about both models, so it stands beside Changes. */
const RUN = { name: "run", title: "Run", load: () => import("viewer/run/tab") };
const canRun = (/** @type {ModelPage} */ page) => may.manage && !page.backend.isEmbedded;

/** @type {Tab[]} */
export const TABS = [
  {
    name: "changes",
    title: "Changes",
    available: (page) => Boolean(page.model.sides),
    load: () => import("viewer/compare/tab"),
  },
  { ...RUN, available: (page) => canRun(page) && Boolean(page.model.sides) },
  { name: "overview", title: "Overview", load: () => import("viewer/overview/tab") },
  { name: "size", title: "Size", load: () => import("viewer/overview/size_tab") },
  { name: "nodes", title: "Nodes", load: () => import("viewer/overview/nodes_tab") },
  { name: "weights", title: "Weights", load: () => import("viewer/overview/weights_tab") },
  {
    name: "findings",
    title: "Findings",
    available: (page) => !page.model.sides,
    load: () => import("viewer/findings/tab"),
  },
  {
    name: "target",
    title: "Target",
    available: (page) => !page.backend.isEmbedded && !page.model.sides,
    load: () => import("viewer/target/tab"),
  },
  { ...RUN, available: (page) => canRun(page) && !page.model.sides },
  {
    name: "profile",
    title: "Profile",
    available: (page) => may.manage && !page.backend.isEmbedded && !page.model.sides,
    load: () => import("viewer/profile/tab"),
  },
];
