/** Shows what a run on the user's data adds: totals over samples, and top scores. */

import { someOf } from "viewer/findings/tab";
import { setOverlay } from "viewer/overlay/overlay";
import { fact } from "viewer/run/ports";
import { sidesOf } from "viewer/run/sides";
import { item } from "viewer/run/summary";
import { h } from "viewer/shell/dom";
import { counted, errorText, exactText, numberText } from "viewer/text/figures";

/** @import { Report, SampleErrors, Score } from "viewer/run/types" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * @param {ModelPage} page @param {string} title @param {SampleErrors[]} rows
 * @param {(row: SampleErrors) => number | null} errorOf
 */
function colour(page, title, rows, errorOf) {
  /** @type {Map<string, number>} */
  const values = new Map();
  for (const row of rows) {
    const [key, error] = [row.node?.key, errorOf(row)];
    if (key && error !== null) values.set(key, Math.max(error, values.get(key) ?? 0));
  }
  const note = "A closed box shows the largest inside it.";
  if (values.size)
    setOverlay(page, "run", { title, kind: "number", values, format: errorText, combine: "max", note });
}

/** @param {Score} score */
const classText = ({ index, label }) => `${index} ${label}`.trim();

/** @param {SampleErrors} errors */
function errorsFact({ name, mean_error: mean, worst_error: worst, worst_sample: sample, note, ...top }) {
  const where = note ? `${note} in ${sample}` : `worst ${errorText(worst ?? 0)} in ${sample}`;
  const agreed = `; top 1 agrees in ${exactText(top.top1_agreeing)} of ${exactText(top.top1_rows)}`;
  return fact(
    name,
    mean === null ? "not measured" : `mean ${errorText(mean)}`,
    where + (top.top1_rows ? agreed : ""),
  );
}

/** @param {Report} report @param {ModelPage} page */
export function sampleItems({ samples, comparison }, page) {
  if (!samples) return [];
  const { results, outputs, values, ranges, shown } = samples;
  const troubled = results.filter(({ trouble }) => trouble);
  const different = results.filter(({ verdict }) => verdict === "different").length;
  const unknown = results.filter(({ verdict }) => verdict === "incomplete").length;
  const counts = [
    comparison && `${exactText(different)} different`,
    unknown && `${exactText(unknown)} not established`,
    troubled.length && `${exactText(troubled.length)} with a failure, a NaN or an infinity`,
  ].filter(Boolean);
  const layers = values
    .filter(({ worst_error: error, apart }) => error || apart)
    .sort((one, other) => (other.worst_error ?? Number.MAX_VALUE) - (one.worst_error ?? Number.MAX_VALUE));
  const tops = comparison ? [] : results.flatMap(({ name, top }) => (top ? [{ name, top }] : []));
  /** @param {string} title @param {HTMLElement} list */
  const folded = (title, list) => h("details", { class: "run-cache" }, h("summary", null, title), list);
  /** @param {"mean" | "worst"} kind */
  function button(kind) {
    const title = kind === "mean" ? "Mean error" : "Worst error";
    const onclick = () => colour(page, title, [...outputs, ...values], (row) => row[`${kind}_error`]);
    return h("button", { class: "button", onclick }, `Colour by ${kind}`);
  }
  return [
    item(
      troubled.length || different ? "error" : unknown ? "warning" : "note",
      [counted(results.length, "sample") + (counts.length ? `: ${counts.join(", ")}` : "")],
      troubled.length > 0 && someOf(troubled, "run-facts", ({ name, trouble }) => fact(name, "", trouble)),
      comparison
        ? someOf(outputs, "run-facts", errorsFact)
        : someOf(ranges, "run-facts", ({ name, min, max, mean }) =>
            fact(name, `mean ${numberText(mean)}`, `${numberText(min)} to ${numberText(max)}`),
          ),
      layers.length > 0 &&
        folded(
          `${counted(layers.length, "inner value")} with an error`,
          someOf(layers, "run-facts", errorsFact),
        ),
      tops.length > 0 &&
        folded(
          "Top 1 of each sample",
          someOf(tops, "run-facts", ({ name, top }) => fact(name, numberText(top.score), classText(top))),
        ),
      outputs.some(({ worst_error: error }) => error) &&
        h("div", { class: "run-actions" }, button("mean"), button("worst")),
      h(
        "p",
        null,
        `The rest is about the ${comparison || troubled.length ? "worst" : "first"} sample, ${shown}.`,
      ),
    ),
  ];
}

/** @param {Report} report */
export function scoreItems(report) {
  const { top = {}, comparison, outputs } = report;
  /** @param {Score} score */
  const text = (score) => `${classText(score)} (${numberText(score.score)})`;
  if (!comparison)
    return Object.entries(top).map(([name, scores]) => {
      const shape = outputs.find((seen) => seen.name === name)?.type ?? "";
      const row = /\[(?!1,)\d+,/.test(shape) ? ", first row" : "";
      const facts = scores.map((score) => fact(classText(score), numberText(score.score), ""));
      return item("note", [`Top ${scores.length} of ${name}${row}`], h("div", { class: "run-facts" }, facts));
    });
  return comparison.outputs.flatMap(({ name, top1 }) => {
    if (!top1) return [];
    const { rows, agreeing, row } = top1;
    const many = `agrees in ${exactText(agreeing)} of ${exactText(rows)} rows`;
    const lines = [
      [sidesOf(report)[0], top1.old.map(text)],
      [sidesOf(report)[1], top1.new.map(text)],
    ].map(([side, scores]) =>
      h("p", null, `${side}${rows > 1 ? `, row ${row}` : ""}: ${[...scores].join(", ")}`),
    );
    const title = `Top 1 of ${name} ${rows > 1 ? many : agreeing ? "agrees" : "differs"}`;
    return [item(agreeing < rows ? "warning" : "note", [title], lines)];
  });
}
