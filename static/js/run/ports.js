/** Lists the inputs and outputs of a run, with the elements of small outputs. A KV cache is one row that expands. */

import { someOf } from "viewer/findings/tab";
import { h } from "viewer/shell/dom";
import { counted, exactText, numberText } from "viewer/text/figures";

/** @import { Contents, Run, Seen } from "viewer/run/types" */

const DIGITS = 6;

/** @param {string} name @param {string} type @param {string | (Node | string | false)[]} more @param {Node} [below] */
export const fact = (name, type, more, below) =>
  h(
    "div",
    { class: "run-fact" },
    h("code", { title: name }, h("bdi", null, name)),
    h("code", null, type),
    h("span", null, more),
    below,
  );

/** A longer origin, such as the preprocessing of an image, gets its own line. */
const LONGEST_BESIDE = 60;

/** Lists the inputs, those that the user gave first. @param {Run} run */
export function inputFacts({ inputs, cache }) {
  return withCache(
    inputs.toSorted((a, b) => Number(a.is_generated) - Number(b.is_generated)),
    (fed) => fed.is_generated && Boolean(cache?.inputs.includes(fed.name)),
    ({ name, type, origin }) =>
      origin.length > LONGEST_BESIDE
        ? fact(name, type, "", h("p", { class: "run-origin" }, origin))
        : fact(name, type, origin),
  );
}

/** Lists the outputs, those with a NaN or an infinity first. Such an output is never folded away. @param {Run} run */
export function outputFacts({ outputs, cache, contents = {} }) {
  const trouble = (/** @type {Seen} */ seen) => (seen.nans ? 2 : seen.infinities ? 1 : 0);
  return withCache(
    outputs.toSorted((a, b) => trouble(b) - trouble(a)),
    (seen) => !trouble(seen) && Boolean(cache?.outputs.includes(seen.name)),
    (seen) => {
      const held = Object.hasOwn(contents, seen.name) ? contents[seen.name] : undefined;
      const isSingle = held?.total_rows === 1 && held.rows[0].length === 1 && !held.labels.length;
      if (isSingle && !trouble(seen)) return fact(seen.name, seen.type, elementText(held.rows[0][0]));
      return fact(
        seen.name,
        seen.type,
        rangeOf(seen),
        held && !isSingle ? contentsOf(seen.name, held) : undefined,
      );
    },
  );
}

/** @template T @param {T[]} ports @param {(port: T) => boolean} isCached @param {(port: T) => HTMLElement} render */
function withCache(ports, isCached, render) {
  const [cached, others] = [ports.filter(isCached), ports.filter((port) => !isCached(port))];
  const summary = h("summary", null, `KV cache, ${counted(cached.length, "tensor")}`);
  return [
    someOf(others, "run-facts", render),
    cached.length > 0 &&
      h("details", { class: "run-cache" }, summary, h("div", { class: "run-facts" }, cached.map(render))),
  ];
}

/** @param {Seen} seen */
function rangeOf({ min, max, nans, infinities }) {
  const range =
    min === null || max === null ? "" : [...new Set([min, max])].map((end) => numberText(end)).join(" to ");
  const counts = [nans && `${exactText(nans)} NaN`, infinities && `${exactText(infinities)} infinite`];
  const faults = counts.filter(Boolean).join(", ");
  return [range, range && faults && ", ", faults !== "" && h("strong", { class: "run-nonfinite" }, faults)];
}

/** @param {Contents["rows"][0][0]} element */
const elementText = (element) =>
  typeof element === "number" ? numberText(element, DIGITS) : String(element);

/** @param {string} name @param {Contents} contents */
function contentsOf(name, { labels, rows, total_rows: total, omitted_labels: omitted }) {
  const isVector = !labels.length && rows.every((row) => row.length === 1);
  const limits = [
    rows.length < total &&
      `The first ${exactText(rows.length)} of ${counted(total, isVector ? "element" : "row")}.`,
    omitted > 0 && `${counted(omitted, "label")} with lower values left out.`,
  ].filter(Boolean);
  /** @param {Contents["rows"][0]} row */
  function rowOf(row) {
    const best = labels.length > 1 ? Math.max(...row.map(Number)) : Number.NaN;
    const cells = row.map((each) => h("td", each === best ? { class: "run-best" } : null, elementText(each)));
    return h("tr", null, cells);
  }
  const titles = labels.map((label) => h("th", { scope: "col" }, label));
  const body = isVector
    ? h("code", null, rows.map(([each]) => elementText(each)).join(", "))
    : h(
        "table",
        null,
        titles.length > 0 && h("thead", null, h("tr", null, titles)),
        h("tbody", null, rows.map(rowOf)),
      );
  return h(
    "div",
    { class: "run-contents" },
    h("div", { role: "group", tabindex: "0", "aria-label": `The elements of ${name}` }, body),
    limits.length > 0 && h("p", null, limits.join(" ")),
  );
}
