/** Holds the view state, and keeps it in sync with the URL. */

import { changed, fromFragment, linkFragment, toFragment } from "viewer/state/view_state";

/** @import { ViewState } from "viewer/state/view_state" */

// Browsers limit how often the address may change.
const ADDRESS_DELAY_MS = 150;

export class Store {
  /** @type {ViewState} */
  state = fromFragment(location.hash);
  /** Whether the address recorded a view when the page opened. */
  isLink = Boolean(location.hash);
  /** @type {((state: ViewState, before: ViewState) => void)[]} */
  #listeners = [];
  #pendingWrite = 0;

  /** @param {Partial<ViewState>} [start] What differs from the defaults, if the address records no view. */
  constructor(start) {
    if (!this.isLink) this.state = { ...this.state, ...start };
    addEventListener("popstate", () => {
      clearTimeout(this.#pendingWrite);
      this.#set(fromFragment(location.hash));
    });
  }

  /** @param {(state: ViewState, before: ViewState) => void} listener */
  subscribe(listener) {
    this.#listeners.push(listener);
  }

  /**
   * Changes the state, and adds a history entry that the Back button undoes.
   * @param {Partial<ViewState>} change
   */
  push(change) {
    const next = changed(this.state, change);
    if (toFragment(next) === toFragment(this.state)) return;
    this.flush();
    write("pushState", next);
    this.#set(next);
  }

  /**
   * Changes the state without a new history entry, as for a pan.
   * @param {Partial<ViewState>} change
   */
  replace(change) {
    clearTimeout(this.#pendingWrite);
    this.#pendingWrite = setTimeout(() => this.flush(), ADDRESS_DELAY_MS);
    this.#set(changed(this.state, change));
  }

  /** Brings the address up to date now. */
  flush() {
    clearTimeout(this.#pendingWrite);
    if (location.hash !== linkFragment(this.state)) write("replaceState", this.state);
  }

  /** @param {ViewState} state */
  #set(state) {
    const before = this.state;
    this.state = state;
    for (const listener of this.#listeners) listener(state, before);
  }
}

/** @param {"pushState" | "replaceState"} step @param {ViewState} state */
function write(step, state) {
  try {
    history[step](null, "", addressOf(state));
  } catch {
    // An iframe that got its page as text (srcdoc) has no URL to update.
  }
}

/**
 * Returns the URL for a state. It includes the path, because a bare fragment would be resolved against the
 * page's base.
 * @param {ViewState} state
 */
function addressOf(state) {
  return location.pathname + location.search + linkFragment(state);
}
