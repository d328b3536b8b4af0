/** The switch between the main graph and the bodies of the node that holds most of the model. */

import { h } from "viewer/shell/dom";

/** @import { ModelPage } from "viewer/shell/model_page" */
/** @import { ViewState } from "viewer/state/view_state" */

/** Returns a text for the settings that can select a branch. @param {ViewState} state */
const settingsOf = ({ dims, shapes, inputValues }) =>
  String([dims, shapes, inputValues].map((each) => each.toSorted()));

/** @param {ModelPage} page */
export function mountBranches(page) {
  const { store, firstState } = page;
  const element = h("nav", { id: "branches", "aria-label": "Graph shown", hidden: true });
  /** The settings whose branch has been shown. A link that names a part keeps its own branch. */
  let followed = firstState.root || firstState.selection || firstState.camera ? settingsOf(firstState) : "";
  /** @type {string | undefined} */
  let lastTaken;
  let shown = "";

  page.onScene(({ scene }) => {
    const { branches = [], crumbs } = scene;
    element.hidden = !branches.length;
    const taken = branches.find((branch) => branch.taken)?.root;
    const isNew = taken && taken !== lastTaken && followed !== settingsOf(store.state);
    if (taken !== lastTaken && branches.length) [lastTaken, followed] = [taken, settingsOf(store.state)];
    if (isNew && !crumbs.some(({ root }) => root === taken) && crumbs.length > 1)
      queueMicrotask(() => store.replace({ root: taken, selection: "", camera: null }));

    const choices = [{ root: crumbs[0].root, title: "Main graph", taken: false }, ...branches];
    const current = crumbs.findLast((crumb) => choices.some(({ root }) => root === crumb.root))?.root;
    // The buttons are kept while they stay the same, so that the one that was pressed keeps the focus.
    if (shown !== JSON.stringify(choices)) element.replaceChildren(...choices.map(button));
    shown = JSON.stringify(choices);
    for (const [at, { root }] of choices.entries())
      element.children[at].ariaPressed = String(root === current);
  });

  /** @param {{root: string, title: string, taken: boolean}} choice */
  function button({ root, title, taken }) {
    function show() {
      if (root === page.stage.picture?.scene.crumbs[0].root) page.enter(root);
      else if (root !== store.state.root) store.push({ root, selection: "", camera: null });
    }
    const hint = taken ? `${title}. This branch runs with the inputs that you gave.` : title;
    return h("button", { title: hint, onclick: show }, taken ? `${title} ✓` : title);
  }
  return element;
}
