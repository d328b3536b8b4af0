/** Adds the Answers button. The panel and the colour overlay load when they are first needed. */

import { tabsOf } from "viewer/panel/tabs";
import { byId, h } from "viewer/shell/dom";
import { KEYS } from "viewer/shell/keys";
import { showError } from "viewer/shell/notices";

/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {ModelPage} page */
export async function mountPanel(page) {
  const { store } = page;
  let last = tabsOf(page)[0].name;
  /** @type {Promise<import("viewer/panel/panel").Panel> | undefined} */
  let panel;
  const toggle = () => store.push({ panel: store.state.panel ? "" : last });
  const title = "What is in it, why it is so big, whether it will run (W)";
  const button = h("button", { id: "answers-button", class: "button", title, onclick: toggle }, "Answers");

  async function follow() {
    last = store.state.panel || last;
    button.ariaExpanded = String(store.state.panel !== "");
    if (store.state.panel) panel ??= import("viewer/panel/panel").then(({ Panel }) => new Panel(page));
    try {
      (await panel)?.show(store.state.panel);
    } catch (error) {
      showError("The answers could not be shown", error);
    }
  }

  await page.addStyle("answers");
  byId("answers-slot").append(button);
  if (page.can.listFindings) import("viewer/findings/mount").then(({ mountFindings }) => mountFindings(page));
  KEYS.push({ section: "Page", keys: ["w"], does: "Show or hide the answers", run: toggle });
  store.subscribe((state, before) => state.panel !== before.panel && follow());
  await Promise.all([follow(), colourOnDemand(page)]);
}

/** @param {ModelPage} page */
function colourOnDemand(page) {
  /** @type {Promise<void> | undefined} */
  let started;
  function start() {
    if (!page.store.state.colour) return;
    started ??= import("viewer/overlay/colourings").then(({ followColour }) => void followColour(page));
  }
  page.store.subscribe(start);
  start();
  return started;
}
