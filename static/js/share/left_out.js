/** Says which parts of the sender's view a link or a standalone HTML file does not carry. */

/** @import { ViewState } from "viewer/state/view_state" */

/** Returns the kind of result that a tab shows, if that belongs to the sender. @param {string} panel */
const resultIn = (panel) => (["run", "profile"].includes(panel) ? panel : "");

/** @param {string} key */
const isOfRun = (key) => key.startsWith("r:");

/** Returns the view without what refers to a run. @param {ViewState} state @returns {ViewState} */
export const shareable = (state) =>
  isOfRun(state.tensor) ? { ...state, tensor: "", slice: "", cell: "", values: "" } : state;

/** @param {ViewState} state @param {{weights: boolean, showsRun: boolean}} how @returns {string[]} */
export function leftOutForSender({ panel, tensor }, { weights, showsRun }) {
  const result = resultIn(panel) || (showsRun || isOfRun(tensor) ? "run" : "");
  const lines = [];
  if (result)
    lines.push(`The ${result} is not shared: readers see the model without its inputs and results.`);
  if (tensor && !isOfRun(tensor))
    lines.push(
      weights
        ? "A link opens this tensor. Standalone HTML has no tensor view."
        : "Readers see this tensor only in a link that includes the weights.",
    );
  return lines;
}

/** @param {ViewState} state The view that the link opens. @param {boolean} hasTensorView */
export function leftOutForReader({ panel, tensor }, hasTensorView) {
  const result = resultIn(panel);
  return [
    ...(result ? [`The sender was looking at a ${result}, which is not shared.`] : []),
    ...(tensor && !hasTensorView ? ["The sender was looking at a tensor, which is not shown here."] : []),
  ];
}
