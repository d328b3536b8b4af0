/** The table of statistics, and the histogram. */

import { h } from "viewer/shell/dom";

/** @import { Statistics } from "viewer/tensor/types" */

/** @param {string} digits */
const digitsText = (digits) => BigInt(digits).toLocaleString("en");

/** Never rounds some to none, or most to all. @param {string} part @param {string} whole */
function share(part, whole) {
  const percent = (100 * Number(part)) / Number(whole);
  if (part === "0" || part === whole) return part === "0" ? "0%" : "100%";
  return percent < 0.01 ? "<0.01%" : percent > 99.99 ? ">99.99%" : `${Number(percent.toFixed(2))}%`;
}

/**
 * @param {Statistics} found
 * @param {(string | null)[]} subject What the statistics describe, if that is not obvious.
 */
export function statisticsOf(found, subject) {
  if (found.count === "0") return [];
  /** @param {string} label @param {string} text @param {boolean} [isAlarming] */
  const figure = (label, text, isAlarming) =>
    h(
      "div",
      { "data-figure": label, class: isAlarming && "tensor-refused" },
      h("dt", null, label),
      h("dd", null, text || "none"),
    );
  const table = h(
    "section",
    null,
    h("h3", null, "Statistics", h("span", null, [found.of, ...subject].filter(Boolean).join(" of "))),
    h(
      "dl",
      null,
      figure("min", found.min),
      figure("max", found.max),
      figure("mean", found.mean),
      figure("deviation", found.deviation),
      figure("zeros", `${share(found.zeros, found.count)} (${digitsText(found.zeros)})`),
      figure("NaN", digitsText(found.nans), found.nans !== "0"),
      figure("infinite", digitsText(found.infinities), found.infinities !== "0"),
    ),
    (found.nans !== "0" || found.infinities !== "0") &&
      h("p", null, "Range, mean and deviation are those of the finite elements."),
  );
  return found.bins.length > 1 ? [table, histogram(found)] : [table];
}

/** @param {Statistics} found */
function histogram({ bins, edges, whole, min, max }) {
  const counts = bins.map(Number);
  const tallest = Math.max(...counts);
  const reading = h("span");
  /** @param {number} at */
  function describe(at) {
    const last = whole ? String(BigInt(edges[at + 1]) - 1n) : edges[at + 1];
    return `${last === edges[at] ? last : `${edges[at]} to ${last}`}: ${digitsText(bins[at])}`;
  }
  const bars = counts.map((count, at) => {
    const heights = `--linear: ${count / tallest}; --log: ${Math.log1p(count) / Math.log1p(tallest)}`;
    const onpointerenter = () => reading.replaceChildren(describe(at));
    return h("div", { style: heights, onpointerenter }, count > 0 && h("i"));
  });
  const onpointerleave = () => reading.replaceChildren();
  const chart = h(
    "div",
    { class: "tensor-bars", role: "img", "aria-label": "Histogram", onpointerleave },
    bars,
  );
  const log = h("button", { type: "button", "aria-pressed": "false", title: "Logarithmic counts" }, "log");
  log.addEventListener("click", () => {
    log.ariaPressed = String(chart.classList.toggle("tensor-log"));
  });
  return h(
    "section",
    null,
    h("h3", null, "Histogram", reading, log),
    chart,
    h("div", { class: "tensor-axis" }, h("span", null, min), h("span", null, max)),
  );
}
