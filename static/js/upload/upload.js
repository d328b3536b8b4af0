/**
 * Picks files and uploads them, with progress. The browser leaves the page only after the server has the
 * model.
 */

import { h, iconButton } from "viewer/shell/dom";
import { setPageState, showError, showNotice } from "viewer/shell/notices";
import { bytesText } from "viewer/text/figures";
import { sendFiles } from "viewer/upload/library";

/** @import { Added, Chosen, Listed } from "viewer/upload/library" */

/** @type {AbortController | undefined} */
let current;

/** @param {{folder?: boolean}} [options] */
export function pickModel({ folder = false } = {}) {
  pick(folder, (files) => upload(files));
}

/** Uploads a model without leaving the page. @param {(added: Added) => unknown} then */
export function pickAnother(then) {
  pick(false, (files) => upload(files, undefined, then));
}

/** @param {string} modelId */
export function pickDataFiles(modelId) {
  pick(false, (files) => upload(files, modelId));
}

/** @param {boolean} folder @param {(files: Chosen[]) => void} picked */
function pick(folder, picked) {
  document.getElementById("file-picker")?.remove();
  const input = h("input", {
    id: "file-picker",
    type: "file",
    multiple: true,
    hidden: true,
    webkitdirectory: folder,
  });
  input.onchange = () => picked(chosenFrom(input.files));
  document.body.appendChild(input).click();
}

/** A folder's hidden files, such as a clone's .git, are left out. @param {FileList | null} files @returns {Chosen[]} */
export function chosenFrom(files) {
  const all = [...(files ?? [])].map((file) => ({ file, path: file.webkitRelativePath || file.name }));
  return all.filter(({ path }) => !path.includes("/."));
}

/**
 * Opens these files as a new model, or adds them to the one with this id.
 * @param {Chosen[]} files @param {string} [modelId]
 * @param {(added: Added) => unknown} [then] What to do with a new model, instead of opening it.
 */
export async function upload(files, modelId, then) {
  if (!files.length)
    return showError("There is nothing to open", "That folder has no files. Choose a model.");
  current?.abort();
  const control = new AbortController();
  current = control;
  const name = files.length === 1 ? files[0].path : `${files.length} files`;
  const title = h("strong", null, `Uploading ${name}`);
  const bar = h("progress", { "aria-label": "Upload" });
  const amount = h("p", null, "Starting");
  const notice = h(
    "div",
    { class: "notice" },
    h("div", { class: "notice-body" }, title, bar, amount),
    iconButton("close", "Cancel", () => control.abort()),
  );
  /** @param {number} sent @param {number} total */
  function progress(sent, total) {
    amount.textContent = `${bytesText(sent)} of ${bytesText(total)}`;
    if (sent < total) return bar.setAttribute("value", String(sent / total));
    title.textContent = `Reading ${name}`;
    bar.removeAttribute("value");
  }
  showNotice(notice);
  setPageState("loading");
  try {
    const answer = await sendFiles(files, { modelId, signal: control.signal, progress });
    if (modelId) location.reload();
    else if (!then && !answer.models) leaveFor(answer.url, notice);
    else {
      notice.remove();
      settle(false);
      const chosen = answer.models ? await chooseAmong(answer.models, answer.unreadable ?? []) : answer;
      if (chosen) await (then ? then(chosen) : leaveFor(chosen.url));
    }
  } catch (error) {
    notice.remove();
    if (current !== control) return;
    settle(!control.signal.aborted);
    if (!control.signal.aborted) showError(`${name} could not be ${modelId ? "added" : "opened"}`, error);
  }
}

/** @param {Listed[]} models @param {string[]} unreadable */
async function chooseAmong(models, unreadable) {
  const { chooseModel } = await import("viewer/upload/choose_dialog");
  dispatchEvent(new Event("modelsadded"));
  return chooseModel(models, unreadable);
}

/** Goes to a model's page. Back may bring this one out of the browser's cache. @param {string} url @param {Element} [notice] */
export function leaveFor(url, notice) {
  const returned = () => {
    notice?.remove();
    settle(false);
  };
  addEventListener("pageshow", returned, { once: true });
  location.assign(url);
}

/** Ends the loading state. An open model stays usable, even after a failure. @param {boolean} failed */
export function settle(failed) {
  const isModelPage = document.getElementById("canvas") !== null;
  if (isModelPage) setPageState(Reflect.get(window, "viewer").stage.picture ? "ready" : "error");
  else setPageState(failed ? "error" : "empty");
}
