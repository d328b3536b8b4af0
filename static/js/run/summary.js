/** What a run found, in a few lines: a failure, the first NaN, where two models part, and what went in. */

import { counted, exactText } from "viewer/answers/figures";
import { linkTo, someOf } from "viewer/findings/tab";
import { errorText, numberText } from "viewer/run/numbers";
import { h, icon } from "viewer/shell/dom";

/** @import { Event, Gaps, Place, Report, Run } from "viewer/run/types" */
/** @import { Child } from "viewer/shell/dom" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @typedef {{tone: "error" | "warning" | "note", title: string, event: Event}} Trouble */

const GLYPHS = /** @type {const} */ ({ error: "warning", warning: "warning", note: "info", fine: "check" });

/** The weightiest first. @param {Report} report @returns {Trouble[]} */
export function troublesOf(report) {
  /** @param {Run} run @param {string} where */
  function of(run, where) {
    const masks = run.masks.length > 1 ? ` (the first of ${run.masks.length})` : "";
    /** @type {[Trouble["tone"], string, Event | null | undefined][]} */
    const all = [
      ["error", `Failed${where}`, run.failure],
      ["error", `First NaN${where}`, run.first_nan],
      ["warning", `First infinity${where}`, run.first_infinity],
      ["note", `An infinity that looks like a mask${where}${masks}`, run.masks[0]],
    ];
    return all.flatMap(([tone, title, event]) => (event ? [{ tone, title, event }] : []));
  }
  return report.old
    ? [...of(report, " in the new model"), ...of(report.old, " in the old model")]
    : of(report, "");
}

/** @param {Report} report @param {ModelPage} page */
export function summaryOf(report, page) {
  const troubles = troublesOf(report);
  const isFine = troubles.every(({ tone }) => tone === "note");
  const chosen = Object.entries(report.chosen_dims).map(([name, size]) => `${name} = ${size}`);
  return [
    ...troubles.map((trouble) => troubleItem(trouble, page)),
    ...(report.comparison ? [gapsItem(report.comparison, page)] : []),
    ...(isFine ? [item("fine", [`No NaN and no ${troubles.length ? "other " : ""}infinity`])] : []),
    ...(report.outputs.length && !report.comparison ? [outputsItem(report)] : []),
    item(
      "note",
      ["Inputs"],
      someOf(report.inputs, "run-facts", ({ name, type, origin }) => fact(name, type, origin)),
      chosen.length > 0 && h("p", null, `Sizes chosen: ${chosen.join(", ")}. “Try a size” sets others.`),
    ),
  ];
}

/** @param {Run} run */
function outputsItem({ outputs }) {
  const rangeOf = (/** @type {Run["outputs"][0]} */ { min, max }) =>
    min === null || max === null ? "" : [...new Set([min, max])].map((end) => numberText(end)).join(" to ");
  return item(
    "note",
    ["Outputs"],
    someOf(outputs, "run-facts", (each) => fact(each.name, each.type, rangeOf(each))),
  );
}

/** @param {Trouble} trouble @param {ModelPage} page */
function troubleItem({ tone, title, event }, page) {
  const place = event.node ?? event.value;
  return item(
    tone,
    [title, place && link(place, page)],
    h("p", null, event.message),
    event.inner && h("p", { class: "run-inner" }, "Inside it, at", link(event.inner, page)),
    someOf(event.inputs, "run-facts", ({ name, type, holds }) => fact(name, type, holds)),
  );
}

/** A part that the drawing lacks has no key. @param {Place} place @param {ModelPage} page */
const link = (place, page) =>
  place.key ? linkTo(place, page) : h("code", null, place.name || place.op_type);

/** @param {Gaps} gaps @param {ModelPage} page */
function gapsItem({ first_apart: first, values, tolerance }, page) {
  const compared = values.filter(({ verdict }) => verdict !== "not_comparable");
  const limit = `a relative error of ${errorText(tolerance)}`;
  if (!compared.length) return item("note", ["No values could be compared"]);
  if (!first) return item("fine", [`${counted(compared.length, "matched value")}, all within ${limit}`]);
  const apart = compared.filter(({ verdict }) => verdict === "apart").length;
  const there = first.note || `relative error ${errorText(first.relative_error ?? 0)}`;
  const outputs = values.filter(({ is_output }) => is_output);
  return item(
    "warning",
    ["They first part at", link(first.node ?? { ...first, op_type: "" }, page)],
    h(
      "p",
      null,
      `There: ${there}. ${exactText(apart)} of ${exactText(compared.length)} matched values are beyond ${limit}.`,
    ),
    someOf(outputs, "run-facts", ({ name, note, relative_error: error, cosine }) =>
      fact(
        name,
        note || `error ${errorText(error ?? 0)}`,
        cosine === null ? "" : `cosine ${numberText(cosine, 6)}`,
      ),
    ),
  );
}

/** @param {keyof typeof GLYPHS} tone @param {(Node | string | null)[]} title @param {Child[]} content */
const item = (tone, title, ...content) =>
  h(
    "div",
    { class: "run-item", "data-tone": tone },
    icon(GLYPHS[tone]),
    h("div", null, h("h3", null, title), ...content),
  );

/** @param {string} name @param {string} type @param {string} more */
const fact = (name, type, more) =>
  h(
    "div",
    { class: "run-fact" },
    h("code", { title: name }, h("bdi", null, name)),
    h("code", null, type),
    h("span", null, more),
  );
