/** Names the two sides of a run's comparison. */

/** @import { Report } from "viewer/run/types" */

/** @param {Report} report @returns {[string, string]} The reference, and then what is compared with it. */
export function sidesOf({ saved, is_one_model: isOneModel }) {
  if (saved) return ["Saved", "This run"];
  return isOneModel ? ["Reference", "Tested"] : ["Old", "New"];
}
