/**
 * The list of edits of the open model. The server applies the whole list to the original, and the page shows
 * the resulting draft in its place. This module is loaded when the first edit is made.
 */

import { EditsCard } from "viewer/edit/card";
import { entriesOf, moved, NO_EDITS, withAdded, without } from "viewer/edit/history";
import { keepPlace } from "viewer/edit/place";
import { setBadges } from "viewer/overlay/badges";
import { rememberRun } from "viewer/run/remembered";
import { KEYS } from "viewer/shell/keys";
import { messageOf, showError, showHint } from "viewer/shell/notices";
import { NO_SIZES } from "viewer/sizes/settings";
import { storeEdits } from "viewer/state/stored_edits";

/** @import { Draft, Edit } from "viewer/backend/interface" */
/** @import { Picture } from "viewer/canvas/picture" */
/** @import { History } from "viewer/edit/history" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** These edits can remove the symbols and inputs that shape overrides refer to. */
const FIX_SIZES = ["set_dims", "set_input_values", "extract"];

/** @type {EditList | undefined} */
let list;

/**
 * Adds an edit, or several as one step. Resolves when the page shows it. Rejects with the reason if it is
 * refused, and the list then stays as it was.
 * @param {Edit | Edit[]} edit
 */
export async function add(edit) {
  list ??= new EditList(Reflect.get(window, "viewer"));
  await list.change((history) => withAdded(history, [edit].flat()));
}

/** Applies the list that this tab had before a reload. Call it before the page opens. @param {ModelPage} page @param {History} history */
export function restore(page, history) {
  list = new EditList(page);
  return list.restore(history);
}

export class EditList {
  history = NO_EDITS;
  /** @type {Draft | null} Null while the original is shown. */
  draft = null;
  /** Why the list does not apply to the original any more. */
  problem = "";
  /** Whether the list will survive a reload. */
  isStored = true;
  /** @type {Promise<unknown>} Makes the changes run one at a time. */
  #queue = Promise.resolve();
  /** @type {((picture: Picture) => void) | undefined} */
  #onArrival;
  #page;
  #card;

  /** @param {ModelPage} page */
  constructor(page) {
    this.#page = page;
    this.#card = new EditsCard(page, this);
    page.onScene((picture) => this.#onArrival?.(picture));
    // The same edits may do something else to a changed file, or no longer apply.
    for (const name of ["reloaded", "unreadable"])
      page.events.addEventListener(name, () => this.draft && this.#enqueue(() => this.restore(this.history)));
    /** @param {number} by @returns {import("viewer/shell/keys").KeyRow["run"]} */
    const stepKey = (by) => (_, event) => !isForText(event) && void this.step(by);
    KEYS.push(
      { section: "Page", keys: ["Ctrl+z"], does: "Undo an edit", run: stepKey(-1) },
      { section: "Page", keys: ["Ctrl+Shift+z", "Ctrl+y"], does: "Redo an edit", run: stepKey(1) },
    );
  }

  /** Applies a list that was accepted before. The original may have changed since. @param {History} history */
  async restore(history) {
    try {
      const draft = await this.#draftOf(history);
      this.#page.backend.drafts?.use(draft);
      this.#settle(history, draft);
    } catch (error) {
      this.#settle(history, this.draft, messageOf(error));
    }
  }

  /** Undoes or redoes one change of the list. @param {number} by */
  step(by) {
    return this.#attempt(`That could not be ${by < 0 ? "undone" : "redone"}`, (now) => moved(now, by));
  }

  /** @param {History["entries"][0]} entry */
  remove(entry) {
    return this.#attempt("The other edits do not apply without that one", (now) => without(now, [entry]));
  }

  async discard() {
    await this.#attempt("The edits could not be discarded", (now) => without(now, entriesOf(now)));
    if (entriesOf(this.history).length) return;
    this.#card.hide();
    showHint("The edits were discarded. Ctrl+Z brings them back.");
  }

  /** Shows another list, or rejects with the reason. @param {(history: History) => History} next */
  change(next) {
    return this.#enqueue(async () => {
      const history = next(this.history);
      if (history === this.history) return;
      this.#card.setBusy(true);
      try {
        const [draft] = await Promise.all([this.#draftOf(history), this.#page.extras]);
        const before = entriesOf(this.history);
        const added = entriesOf(history).map((entry) => !before.includes(entry) && entry.edit.edit);
        if (added.some((name) => name && FIX_SIZES.includes(name))) this.#page.store.replace(NO_SIZES);
        const changed = draft?.steps.flatMap((step, at) => (added[at] ? step.changed : [])) ?? [];
        // The parts that an undone edit names are back.
        const undone = before.filter((entry) => !entriesOf(history).includes(entry));
        const named = undone
          .flatMap(({ edit }) => Object.values(edit))
          .filter((field) => typeof field === "string");
        await this.#show(draft, [...changed, ...named.filter((field) => /^[nv]:/.test(field))]);
        this.#settle(history, draft);
        this.#page.store.flush();
      } finally {
        this.#card.setBusy(false);
      }
    });
  }

  /** @param {string} failure @param {(history: History) => History} next */
  #attempt(failure, next) {
    return this.change(next).catch((error) => showError(failure, error));
  }

  /** @param {() => Promise<void>} work */
  #enqueue(work) {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }

  /** @param {History} history */
  async #draftOf(history) {
    const edits = entriesOf(history).map(({ edit }) => edit);
    return (edits.length && (await this.#page.backend.drafts?.create(edits))) || null;
  }

  /** Swaps the model that the page shows. @param {Draft | null} draft @param {string[]} changed The keys of the parts that differ. */
  async #show(draft, changed) {
    const page = this.#page;
    const { backend, events } = page;
    ({ reveal: page.revealing, arrive: this.#onArrival } = keepPlace(page, changed));
    rememberRun(page, null);
    events.dispatchEvent(new Event("editing"));
    backend.drafts?.use(draft);
    try {
      await page.reload?.();
    } catch (error) {
      backend.drafts?.use(this.draft);
      page.reload?.().catch(() => {});
      throw error;
    } finally {
      this.#onArrival = page.revealing = undefined;
      events.dispatchEvent(new Event("edited"));
    }
  }

  /** @param {History} history @param {Draft | null} draft */
  #settle(history, draft, problem = "") {
    Object.assign(this, { history, draft, problem });
    const entries = entriesOf(history);
    const steps = (!problem && draft?.steps) || [];
    for (const [at, { done }] of steps.entries()) entries[at].text = [done].flat().join(" ");
    this.isStored = storeEdits(this.#page.model.id, history);
    /** @type {Map<string, import("viewer/overlay/badges").Badge>} */
    const badges = new Map();
    for (const key of draft?.changed ?? []) {
      const text = entries[steps.findLastIndex((step) => step.changed.includes(key))]?.text ?? "Edited";
      badges.set(key, { tone: "changed", text, label: "Edited", isEdit: true });
    }
    setBadges(this.#page, "edits", badges);
    this.#card.update();
  }
}

/** Checks whether a key press belongs to a text field or a dialog. @param {KeyboardEvent} event */
const isForText = ({ target }) => target instanceof Element && target.closest("input, textarea, dialog");
