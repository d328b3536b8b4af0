/** Starts the page in a standalone HTML file. */

import { mountShare } from "viewer/share/mount";
import { byId, h } from "viewer/shell/dom";
import { ModelPage } from "viewer/shell/model_page";
import { themeButton } from "viewer/shell/theme";
import { standaloneBackend } from "viewer/standalone/backend";
import { fromFragment, showing } from "viewer/state/view_state";

/**
 * @typedef {object} Boot
 * @property {{id: string, name: string}} model
 * @property {import("viewer/canvas/scene").View} view The view to open if the URL gives none.
 * @property {string} fragment The rest of the view state to open.
 * @property {boolean} weights
 * @property {string[]} sizes The shape overrides of the export, such as "batch=1".
 * @property {import("viewer/standalone/chunk_store").Unpack} unpack
 */

const boot = /** @type {Boot} */ (Reflect.get(window, "boot"));
const page = new ModelPage(standaloneBackend(boot.unpack, boot.weights), boot.model, "");
Object.assign(window, { viewer: page });
if (!location.hash) page.store.state = { ...fromFragment(boot.fragment), ...showing(boot.view) };
page.firstState = page.store.state;
document.body.dataset.shapes = "refined";
if (boot.sizes.length) {
  const text = boot.sizes.join(", ");
  byId("sizes-slot").append(h("span", { class: "crumb", title: `Shapes are for ${text}` }, text));
}
byId("actions").append(themeButton());
page.open().then(() => mountShare(page));
