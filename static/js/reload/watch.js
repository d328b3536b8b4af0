/** Reloads a served model when its files change on disk. Nothing is asked while the tab is hidden. */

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
  const title = h("strong", null, `${model.name} has changed, and cannot be read yet`);
  const note = h("div", { id: "file-note", class: "stage-note warning", role: "status", hidden: true });
  note.append(icon("warning"), h("div", null, title, reason));
  notes.append(note);
  /** @param {string} problem */
  function explain(problem) {
    note.hidden = !problem;
    note.title = problem;
    reason.textContent = "This is its last readable version. It reloads by itself.";
  }

  let drawn = page.firstRevision;
  let seen = drawn;
  let pause = EVERY_MS;
  for (;;) {
    await new Promise((rested) => setTimeout(rested, pause));
    while (document.hidden)
      await new Promise((changed) => document.addEventListener("visibilitychange", changed, { once: true }));
    const answer = await backend.revision().catch(() => undefined);
    if (answer === null) return; // An upload never changes.
    pause = answer ? EVERY_MS : AFTER_SILENCE_MS;
    if (!answer) continue;
    const isSettled = answer.revision === seen;
    seen = answer.revision;
    explain(answer.problem);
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
