/** How a severity looks outside the canvas. */

import { TONES } from "viewer/overlay/badges";
import { h } from "viewer/shell/dom";
import { counted } from "viewer/text/figures";

/** @import { Severity } from "viewer/findings/source" */

/**
 * Builds the same badge that the graph shows, as an element.
 * @param {Severity} severity @param {number} [count]
 */
export function mark(severity, count) {
  const label = count === undefined ? severity : counted(count, severity);
  const text = TONES[severity].glyph + (count === undefined ? "" : ` ${count}`);
  const props = { class: "finding-mark", "data-severity": severity, role: "img", "aria-label": label };
  return h("span", { ...props, title: label }, text);
}
