/** Every state that the list of edits has had, for undo and redo. It is plain data, so that a tab can store it. */

/** @import { Edit } from "viewer/backend/interface" */

/**
 * An edit can hold a whole tensor, so each is kept once, and the lists refer to it by its position.
 * @typedef {object} History
 * @property {{edit: Edit, text: string}[]} entries Each edit, and what it did when it was last applied.
 * @property {number[][]} lists
 * @property {number} at The position of the present list.
 */

/** @type {History} */
export const NO_EDITS = { entries: [], lists: [[]], at: 0 };

/** @param {History} history */
export const entriesOf = ({ entries, lists, at }) => lists[at].map((position) => entries[position]);

/** @param {History} history @param {number[]} list @returns {History} */
const followedBy = ({ entries, lists, at }, list) => ({
  entries,
  lists: [...lists.slice(0, at + 1), list],
  at: at + 1,
});

/** @param {History} history @param {Edit[]} edits */
export function withAdded(history, edits) {
  const entries = [...history.entries, ...edits.map((edit) => ({ edit, text: "" }))];
  const added = edits.map((_, offset) => history.entries.length + offset);
  return followedBy({ ...history, entries }, [...history.lists[history.at], ...added]);
}

/** @param {History} history @param {History["entries"]} removed */
export function without(history, removed) {
  const list = history.lists[history.at];
  const kept = list.filter((position) => !removed.includes(history.entries[position]));
  return kept.length < list.length ? followedBy(history, kept) : history;
}

/** Goes back or forward. Returns the same history if there is no such list. @param {History} history @param {number} by */
export const moved = (history, by) =>
  history.lists[history.at + by] ? { ...history, at: history.at + by } : history;
