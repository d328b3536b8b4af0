/** Summarises a run: any failure, the first NaN, where two models diverge, and the inputs that were used. */

import { linkTo, someOf } from "viewer/findings/tab";
import { pathLine } from "viewer/run/bodies";
import { sampleItems, scoreItems } from "viewer/run/data";
import { openPair } from "viewer/run/layers";
import { fact, inputFacts, outputFacts } from "viewer/run/ports";
import { sidesOf } from "viewer/run/sides";
import { h, icon } from "viewer/shell/dom";
import { counted, errorText, exactText, listText, numberText } from "viewer/text/figures";

/** @import { Event, Divergence, Comparison, Place, Report, Run } from "viewer/run/types" */
/** @import { Child } from "viewer/shell/dom" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @typedef {{tone: "error" | "warning" | "note", title: string, event: Event}} Trouble */

const MOST_SIZES = 12;
const GLYPHS = /** @type {const} */ ({ error: "warning", warning: "warning", note: "info", fine: "check" });

/** Returns the problems of a run, the most severe first. @param {Report} report @returns {Trouble[]} */
export function troublesOf(report) {
  /** @param {Run} run @param {string} where */
  function of(run, where) {
    const firstOf = (/** @type {Event[]} */ { length }) => (length > 1 ? ` (the first of ${length})` : "");
    /** @type {[Trouble["tone"], string, Event | null | undefined][]} */
    const all = [
      sizesText(run.failure?.guessed_dims ?? {})
        ? ["warning", `Failed at the guessed sizes${where}`, run.failure]
        : ["error", `Failed${where}`, run.failure],
      ["error", `First NaN${where}`, run.first_nan],
      ["warning", `First infinity${where}`, run.first_infinity],
      ["note", `An infinity that looks like a mask${where}${firstOf(run.masks)}`, run.masks[0]],
      ["note", `A NaN or infinity${where} that reaches no output${firstOf(run.discarded)}`, run.discarded[0]],
    ];
    return all.flatMap(([tone, title, event]) => (event ? [{ tone, title, event }] : []));
  }
  return report.old
    ? [
        ...of(report, ` in ${report.is_one_model ? report.runtime : "the new model"}`),
        ...of(report.old, ` in ${report.is_one_model ? report.old.runtime : "the old model"}`),
      ]
    : of(report, "");
}

/** @param {Report} report @param {ModelPage} page @param {string} run The run's id.
 * @param {HTMLElement[]} bodies The item for its branches and loops. */
export function summaryOf(report, page, run, bodies) {
  const troubles = troublesOf(report);
  const comparison = report.comparison;
  const isFine = troubles.every(({ tone }) => tone === "note");
  const chosen = sizesText(report.chosen_dims);
  const guessed = troubles.map(({ event }) => sizesText(event.guessed_dims ?? {})).find(Boolean);
  return [
    ...(guessed ? [guessItem(guessed)] : []),
    ...sampleItems(report, page),
    ...(comparison ? [verdictItem(report, comparison)] : []),
    ...(report.whole?.gap ? wholeItems(report) : []),
    ...(comparison?.first_apart ? worstLayerItem(report, comparison, page, run) : []),
    ...(comparison?.first_apart ? [divergenceItem(report, comparison, comparison.first_apart, page)] : []),
    ...troubles.map((trouble) => troubleItem(trouble, page)),
    ...scoreItems(report),
    ...(report.whole?.gap ? [] : wholeItems(report)),
    ...(isFine ? [finiteItem(report)] : []),
    ...bodies,
    ...(report.outputs.length && !report.comparison ? [item("note", ["Outputs"], outputFacts(report))] : []),
    item(
      "note",
      ["Inputs"],
      inputFacts(report),
      report.notes.map((note) => h("p", null, note)),
      chosen !== "" && !guessed && h("p", null, `Sizes chosen: ${chosen}. “Try a size” sets others.`),
    ),
  ];
}

/**
 * Builds the line for a run without problems. It is green only if a node ran and no comparison failed.
 * @param {Report} report
 */
function finiteItem(report) {
  if (!report.nodes_run) return item("note", ["No node ran"]);
  const runs = report.old ? [report, report.old] : [report];
  const other = runs.some(({ masks }) => masks.length) ? "other " : "";
  const place = runs.some(({ discarded }) => discarded.length) ? " in the outputs" : "";
  const isGreen = !report.comparison || report.comparison.verdict === "equal";
  return item(isGreen ? "fine" : "note", [`No NaN and no ${other}infinity${place}`]);
}

/** @param {Record<string, number>} sizes */
const sizesText = (sizes) =>
  listText(
    Object.entries(sizes).map(([name, size]) => `${name} = ${size}`),
    MOST_SIZES,
  );

/** Comes before a failure that other sizes may avoid. @param {string} sizes */
function guessItem(sizes) {
  const button = h("button", { class: "button", popovertarget: "sizes" }, "Set the sizes");
  const words = `${sizes}. The model failed at these, and may work at others.`;
  return item("note", ["The sizes were guessed"], h("p", null, words), button);
}

/** @param {Trouble} trouble @param {ModelPage} page */
function troubleItem({ tone, title, event }, page) {
  const place = event.node ?? event.value;
  return item(
    tone,
    [title, place && link(place, page)],
    pathLine(event.path),
    h("p", null, event.message),
    event.inner && h("p", { class: "run-inner" }, "Inside it, at", link(event.inner, page)),
    someOf(event.inputs, "run-facts", ({ name, type, holds }) => fact(name, type, holds)),
  );
}

/**
 * Links to a part. A part that is not in the graph has no key, so it gets no link.
 * @param {Place} place @param {ModelPage} page
 */
const link = (place, page) =>
  place.key ? linkTo(place, page) : h("code", null, place.name || place.op_type);

/** @param {Report} report @param {Comparison} comparison */
function verdictItem(report, { verdict, outputs, tolerance, input_set: shown, input_sets: sets, limits }) {
  const count = (/** @type {Divergence["verdict"]} */ kind) =>
    outputs.filter((divergence) => divergence.verdict === kind).length;
  const whole = counted(outputs.length, "output");
  const missed = `${exactText(count("not_comparable"))} of ${whole} could not be compared`;
  const against = report.saved ? `Compared with ${report.saved.file}. ` : "";
  const limit = `${against}The tolerance is a relative error of ${errorText(tolerance)}.`;
  const varied =
    shown > 0 && h("p", null, "They agreed on the usual generated inputs. These are more varied.");
  const list = [...limits.map((words) => h("p", null, words)), someOf(outputs, "run-facts", outputFact)];
  if (verdict === "different") {
    const rest = count("not_comparable") ? ` ${missed}.` : "";
    const title = `Different: ${exactText(count("apart"))} of ${whole}`;
    return item("error", [title], h("p", null, limit + rest), varied, list);
  }
  if (verdict === "incomplete")
    return item(
      "warning",
      [`Not established: ${outputs.length ? missed : "there are no outputs"}`],
      varied,
      list,
    );
  const isSound = report.nodes_run > 0 && troublesOf(report).every(({ tone }) => tone === "note");
  const title = `Equal: ${whole} compared on ${counted(sets, "set")} of inputs`;
  return item(isSound ? "fine" : "note", [title], h("p", null, limit), list);
}

/** @param {Divergence} divergence */
function outputFact({ name, verdict, note, relative_error: error, cosine }) {
  if (verdict === "not_comparable") return fact(name, "not compared", note);
  if (note) return fact(name, verdict === "apart" ? "differs" : "equal", note);
  return fact(
    name,
    `error ${errorText(error ?? 0)}`,
    cosine === null ? "" : `cosine ${numberText(cosine, 6)}`,
  );
}

/** @param {Report} report @param {Comparison} comparison @param {Divergence} first @param {ModelPage} page */
function divergenceItem(report, { values, verdict }, first, page) {
  const compared = values.filter((divergence) => divergence.verdict !== "not_comparable");
  const apart = compared.filter((divergence) => divergence.verdict === "apart").length;
  const there = first.note || `relative error ${errorText(first.relative_error ?? 0)}`;
  return item(
    verdict === "equal" ? "note" : "warning",
    [
      `The ${report.is_one_model ? "runtimes" : first.old_key ? "models" : "values"} first diverge at`,
      link(first.node ?? { ...first, op_type: "" }, page),
    ],
    pathLine(first.path),
    h(
      "p",
      null,
      `At that point: ${there}. ${exactText(apart)} of ${exactText(compared.length)} matched values diverge.`,
    ),
  );
}

/** @param {Report} report @param {Comparison} comparison @param {ModelPage} page @param {string} run */
function worstLayerItem(report, { layers: [worst] = [], verdict }, page, run) {
  if (!(worst?.own_error || worst?.note)) return [];
  const error = worst.note || `a relative error of ${errorText(worst.own_error ?? 0)}`;
  const onclick = () => openPair(page, run, worst, sidesOf(report));
  return [
    item(
      verdict === "equal" ? "note" : "warning",
      ["The largest own error is at", link(worst.node, page)],
      h("p", null, `On the reference’s values, this layer gives ${error}.`),
      h("button", { class: "button", onclick }, "View its tensors"),
    ),
  ];
}

/** Shows what the untouched model gave, and how far its values could be observed. @param {Report} report */
function wholeItems({ whole, comparison }) {
  if (!whole || !(whole.outputs.length || whole.notes.length)) return [];
  const text = (/** @type {number | null} */ error) => (error === null ? "unknown" : errorText(error));
  const facts = someOf(whole.outputs, "run-facts", ({ name, observed_error, whole_error, note }) =>
    fact(
      name,
      `error ${text(whole_error)}`,
      note || (comparison ? `${text(observed_error)} when observed` : "against the observed run"),
    ),
  );
  const odd = whole.not_finite.map((name) => `${name} has a NaN or an infinity only in the whole run.`);
  const lines = [...odd, whole.gap, ...whole.notes].filter(Boolean).map((words) => h("p", null, words));
  const title = whole.outputs.length ? "The untouched model, run whole" : "What was observed";
  return [
    item(whole.gap || odd.length ? "warning" : "note", [title], whole.outputs.length > 0 && facts, lines),
  ];
}

/** @param {keyof typeof GLYPHS} tone @param {(Node | string | null)[]} title @param {Child[]} content */
export const item = (tone, title, ...content) =>
  h(
    "div",
    { class: "run-item", "data-tone": tone },
    icon(GLYPHS[tone]),
    h("div", null, h("h3", null, title), ...content),
  );
