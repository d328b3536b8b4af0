/**
 * Reloads a served model when its files change, and reports its deletion. Polling pauses while the tab is
 * hidden.
 */

import { tabVisible } from "viewer/backend/connection";
import { may } from "viewer/shell/capabilities";
import { h, icon } from "viewer/shell/dom";
import { messageOf, showHint } from "viewer/shell/notices";

/** @import { ModelPage } from "viewer/shell/model_page" */

const EVERY_MS = 1000;
/** A change counts once the files have stayed the same for this long. */
const SETTLED_MS = 300;
const AFTER_SILENCE_MS = 10_000;

/** @param {ModelPage} page @param {HTMLElement} notes @param {() => Promise<unknown>} reload */
export async function watchFile(page, notes, reload) {
  const { backend, model } = page;
  if (!backend.revision) return;
  const reason = h("p");
  const title = h("strong");
  const note = h("div", { id: "file-note", class: "stage-note warning", role: "status", hidden: true });
  note.append(icon("warning"), h("div", null, title, reason));
  notes.append(note);
  /** @param {string} problem @param {boolean} [isGone] */
  function explain(problem, isGone) {
    // A poll that finds nothing wrong must not change the page.
    if (!problem && note.hidden) return;
    if (problem && problem !== note.title) page.events.dispatchEvent(new Event("unreadable"));
    note.hidden = !problem;
    note.title = problem;
    title.textContent = `${model.name} ${isGone ? "was deleted or moved" : "has changed, and cannot be read yet"}`;
    reason.textContent = `This is its last readable version. It reloads ${isGone ? "when the file is back" : "by itself"}.`;
  }

  /** @param {Event} event */
  function sayRemoved(event) {
    note.hidden = false;
    const error = /** @type {CustomEvent} */ (event).detail;
    title.textContent = `${model.name} is no longer ${error.code === "not_shared" ? "shared" : "on the server"}`;
    reason.textContent = messageOf(error);
    if (may.manage) note.append(h("a", { class: "button", href: "./?start" }, "Open another model"));
  }
  addEventListener("modelgone", sayRemoved, { once: true });

  let drawn = page.firstRevision;
  let seen = drawn;
  let pause = EVERY_MS;
  // An edit changes the revision too, so a poll that overlaps one says nothing about the file.
  let isEditing = false;
  let editsShown = 0;
  page.events.addEventListener("editing", () => {
    isEditing = true;
  });
  page.events.addEventListener("edited", () => {
    isEditing = false;
    editsShown++;
    drawn = seen = page.stage.picture?.scene.revision ?? "";
  });
  for (;;) {
    await new Promise((rested) => setTimeout(rested, pause));
    await tabVisible();
    const editsBefore = editsShown;
    const answer = await backend.revision().catch(() => undefined);
    if (isEditing || editsShown !== editsBefore) continue;
    // An upload never changes, but it may be deleted while the user is in another tab.
    if (answer === null) return addEventListener("focus", () => backend.revision?.().catch(() => {}));
    pause = answer ? EVERY_MS : AFTER_SILENCE_MS;
    if (!answer) continue;
    const isSettled = answer.revision === seen;
    seen = answer.revision;
    explain(answer.problem, answer.gone);
    if (answer.problem) drawn = ""; // Reload even if the same file returns, to repeat the requests that failed.
    if (answer.problem || seen === drawn) continue;
    if (!isSettled) {
      pause = SETTLED_MS;
      continue;
    }
    try {
      await reload();
      drawn = seen;
      page.events.dispatchEvent(new Event("reloaded"));
      showHint(`${model.name} changed on disk and was reloaded`);
    } catch (error) {
      explain(messageOf(error));
      pause = AFTER_SILENCE_MS;
    }
  }
}
