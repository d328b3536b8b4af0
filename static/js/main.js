/** Starts the page: the open model if there is one, else the start page. */

import { httpBackend } from "viewer/backend/http";
import { may } from "viewer/shell/capabilities";
import { byId } from "viewer/shell/dom";
import { ModelPage } from "viewer/shell/model_page";
import { themeButton } from "viewer/shell/theme";
import { storedEdits } from "viewer/state/stored_edits";

/**
 * The data that the HTML template passes to the page.
 * @typedef {object} Boot
 * @property {{id: string, name: string} | null} model
 * @property {{code: string, message: string} | null} error
 * @property {boolean} by_address Whether the server reads the model from an address.
 * @property {string} assets The URL of static/.
 * @property {import("viewer/backend/http").EarlyRequest} [firstScene]
 */

const boot = /** @type {Boot} */ (Reflect.get(window, "boot"));

if (boot.model) {
  const page = new ModelPage(httpBackend(boot.model.id, boot.firstScene), boot.model, boot.assets);
  // For the browser's console, tests and benchmarks.
  Object.assign(window, { viewer: page });
  if (boot.error) page.fail(boot.error.message);
  else {
    page.store.flush();
    const edits = page.can.edit && storedEdits(boot.model.id);
    if (edits)
      import("viewer/edit/list").then(({ restore }) => restore(page, edits)).finally(() => page.open());
    else page.open();
  }
  const { id } = boot.model;
  if (boot.by_address) import("viewer/address/transfer").then(({ followTransfers }) => followTransfers(id));
} else {
  import("viewer/start/start_page").then(({ showStartPage }) => showStartPage(byId("start"), boot.error));
}
byId("actions").append(themeButton());
if (may.manage)
  import("viewer/upload/drop").then(({ acceptDrops }) => acceptDrops(Reflect.get(window, "viewer")));
