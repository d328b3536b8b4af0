/** The list of edits of the open model. */

/** @import { Edit } from "viewer/backend/interface" */

/**
 * Adds an edit, or several as one step. Resolves when the page shows it. Rejects with the reason if it is
 * refused, and the list then stays as it was.
 * @param {Edit | Edit[]} edit
 * @returns {Promise<void>}
 */
export async function add(edit) {
  throw new Error(`${[edit].flat()[0].edit} cannot be applied in the page yet.`);
}
