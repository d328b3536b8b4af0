/** The buttons that fix findings with an edit. */

import { offerEdit } from "viewer/edit/offer";

/** @import { Edit } from "viewer/backend/interface" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @type {Record<string, string>} Each button's label, by the rule that `remove_waste` takes. */
const WASTE = {
  "unused-initializer": "Remove unused initializers",
  "duplicate-initializer": "Merge duplicate initializers",
  "duplicate-constant": "Merge duplicate Constants",
  "dead-node": "Remove dead nodes",
  "foldable-constant": "Fold constants",
  "no-op": "Remove no-op nodes",
  "transpose-pair": "Remove the Transposes",
};

/** @type {Record<string, [string, Edit[]]>} The label and the edits for each other rule. */
const FIXES = {
  "stale-shape": ["Store the inferred shapes", [{ edit: "store_shapes" }]],
  "initializer-input": ["Remove them from the inputs", [{ edit: "remove_initializer_inputs" }]],
  "foldable-batch-norm": ["Fold into the weights", [{ edit: "fold_batch_norm" }]],
};

/** @param {ModelPage} page @param {string} rule */
export function offerFix(page, rule) {
  if (rule in FIXES) return offerEdit(page, ...FIXES[rule]);
  return rule in WASTE && offerEdit(page, WASTE[rule], [{ edit: "remove_waste", rules: [rule] }]);
}

/**
 * Builds the "Remove all waste" button, if more than one kind of waste was found.
 * @param {ModelPage} page @param {{rule: string}[]} findings
 */
export function offerToRemoveWaste(page, findings) {
  const kinds = new Set(findings.map(({ rule }) => rule).filter((rule) => rule in WASTE));
  return kinds.size > 1 && offerEdit(page, "Remove all waste", [{ edit: "remove_waste" }]);
}
