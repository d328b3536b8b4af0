/** Lists the tabs of the Answers panel. To add a tab, write a module that exports `mountTab`, and add it to TABS. */

/** @import { Capabilities } from "viewer/shell/capabilities" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * The panel calls `refresh` when the tab is first shown, and again after the sizes or the file have changed.
 * The panel shows a spinner during the call, and any error that it throws. Calls never overlap.
 * A tab gets its data with `page.backend.query(name)`, or with `cachedQuery` if other code reads the same result.
 * @typedef {{refresh: () => unknown}} Mounted
 *
 * @typedef {object} Tab
 * @property {string} name The tab's name in links.
 * @property {string} title
 * @property {keyof Capabilities} [needs] The tab is hidden on a page without this capability.
 * @property {string} [query] The tab is hidden in standalone HTML that does not hold this query's result.
 * @property {() => Promise<{mountTab: (element: HTMLElement, page: ModelPage) => Mounted | Promise<Mounted>}>} load
 *
 * @typedef {{question: string, tabs: Tab[]}} Question The tabs that answer one question of the user.
 */

/** @type {Question[]} */
const TABS = [
  {
    question: "What changed?",
    tabs: [
      { name: "changes", title: "Changes", needs: "listChanges", load: () => import("viewer/compare/tab") },
    ],
  },
  {
    question: "How big is it?",
    tabs: [
      {
        name: "overview",
        title: "Overview",
        query: "overview",
        load: () => import("viewer/cost/overview_tab"),
      },
      { name: "size", title: "Size", query: "bytes", load: () => import("viewer/cost/size_tab") },
      { name: "nodes", title: "Nodes", query: "tables", load: () => import("viewer/cost/nodes_tab") },
      { name: "weights", title: "Weights", query: "tables", load: () => import("viewer/cost/weights_tab") },
    ],
  },
  {
    question: "Will it run?",
    tabs: [
      {
        name: "findings",
        title: "Findings",
        needs: "listFindings",
        load: () => import("viewer/findings/tab"),
      },
      { name: "target", title: "Target", needs: "checkTarget", load: () => import("viewer/target/tab") },
    ],
  },
  {
    question: "Is it right?",
    tabs: [{ name: "run", title: "Run", needs: "run", load: () => import("viewer/run/tab") }],
  },
  {
    question: "Is it fast?",
    tabs: [{ name: "profile", title: "Profile", needs: "profile", load: () => import("viewer/profile/tab") }],
  },
];

/** In a comparison, these tabs are about both models and come first. The others are about the new model. */
const OF_BOTH_MODELS = ["changes", "run"];

/** Returns the tabs that this page offers, in order. @param {Pick<ModelPage, "can" | "backend" | "isComparison">} page */
export function tabsOf({ can, backend, isComparison }) {
  const tabs = TABS.flatMap(({ question, tabs }) => tabs.map((tab) => ({ ...tab, question }))).filter(
    ({ needs, query }) => (!needs || can[needs]) && (!query || backend.hasQuery(query)),
  );
  if (!isComparison) return tabs;
  const isOfBoth = (/** @type {Tab} */ { name }) => OF_BOTH_MODELS.includes(name);
  return [
    ...tabs.filter(isOfBoth).map((tab) => ({ ...tab, question: "What changed?" })),
    ...tabs.filter((tab) => !isOfBoth(tab)).map((tab) => ({ ...tab, question: "How big is the new model?" })),
  ];
}
