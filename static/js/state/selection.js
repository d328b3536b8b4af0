/** Works out the keys that are selected after a Shift-click or a dragged box. */

import { selectedKeys } from "viewer/state/view_state";

/** @import { ViewState } from "viewer/state/view_state" */

/** The selection is written in the address, whose length browsers limit. */
export const MOST_SELECTED = 2000;

/**
 * Entering a graph selects it, but that is not a choice to which the user means to add.
 * @param {ViewState} state
 */
const chosen = (state) => selectedKeys(state).filter((key) => key !== state.root);

/** @param {ViewState} state @param {readonly string[]} keys */
export const adding = (state, keys) => [...new Set([...chosen(state), ...keys])];

/**
 * Adds the keys, or removes them if they are all selected.
 * @param {ViewState} state @param {readonly string[]} keys
 */
export function toggling(state, keys) {
  const [before, after] = [chosen(state), adding(state, keys)];
  return after.length > before.length ? after : before.filter((key) => !keys.includes(key));
}
