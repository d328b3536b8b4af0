/** A profile's measured peak memory, beside the estimate. */

import { h } from "viewer/shell/dom";
import { bytesText } from "viewer/text/figures";

/** @param {import("viewer/profile/types").Memory} memory */
export function memoryLine(memory) {
  const { estimated_bytes: estimated, peak_activation_bytes: activations } = memory;
  const weights = `${bytesText(memory.weight_bytes)} of weights`;
  const estimate =
    estimated === null || activations === null
      ? `unknown: ${weights}, and activations that could not all be counted`
      : `${bytesText(estimated)}: ${weights} and ${bytesText(activations)} of activations`;
  const includes =
    `The process held ${bytesText(memory.baseline_bytes)} before loading the model, ` +
    `${bytesText(memory.loaded_bytes)} after, and at most ${bytesText(memory.running_peak_bytes)} in the runs. ` +
    "This includes Python, the inputs, the runtime’s copies of weights, its arena and the profiler.";
  return h(
    "p",
    { class: "profile-memory" },
    h("strong", null, bytesText(memory.measured_peak_bytes)),
    ` of peak memory, measured. The estimate is ${estimate}.`,
    h("small", null, includes),
  );
}
