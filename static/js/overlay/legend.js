/** Builds the legend that explains the graph's colours. */

import { h, iconButton } from "viewer/shell/dom";
import { float } from "viewer/shell/floating";

/** @param {string} title @param {(() => void) | undefined} close */
const header = (title, close) =>
  h(
    "header",
    null,
    h("strong", null, title),
    iconButton("close", "Stop colouring", () => close?.()),
  );

/**
 * Shows a placeholder while a legend's values are loading.
 * @param {string} title @param {(() => void) | undefined} close
 */
export function showWait(title, close) {
  showLegend(null);
  float(
    "bottom-left",
    h("section", { id: "legend", "aria-busy": "true" }, header(title, close), h("p", null, "Computing…")),
  );
}

/** @param {import("viewer/overlay/overlay").Overlay | null} overlay @param {import("viewer/overlay/scale").Scale} [scale] */
export function showLegend(overlay, scale) {
  document.getElementById("legend")?.remove();
  if (!overlay || !scale) return;
  const { ramp, swatches } = scale;
  const legend = h(
    "section",
    { id: "legend", "aria-label": "Legend" },
    header(overlay.title, overlay.close),
    ramp && [
      h(
        "div",
        { class: "legend-ramp" },
        ramp.colours.map((colour) => h("i", { style: `background: ${colour}` })),
      ),
      h(
        "div",
        { class: "legend-ticks" },
        ramp.ticks.map((tick) => h("span", null, tick)),
      ),
    ],
    swatches.length > 0 &&
      h(
        "ul",
        null,
        swatches.map(([label, { fill, line }]) =>
          h("li", null, h("i", { style: `background: ${fill}; border-color: ${line}` }), label),
        ),
      ),
    !ramp && !swatches.length && h("p", null, "Nothing in this picture has a value."),
    overlay.note && h("p", null, overlay.note),
  );
  float("bottom-left", legend);
}
