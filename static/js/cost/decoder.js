/** The Overview's section on a decoder: prefill beside one decode step, and the size of the KV cache. */

import { dimsText } from "viewer/cost/assumed";
import { link } from "viewer/cost/headline";
import { numeric, section } from "viewer/cost/lists";
import { h } from "viewer/shell/dom";
import { bytesText, counted, countText, exactText } from "viewer/text/figures";

/** @import { Overview, Phase, Total } from "viewer/cost/types" */
/** @import { ModelPage } from "viewer/shell/model_page" */

const TITLES = { prefill: "Prefill", decode: "Decode step" };

/** @param {Overview} overview @param {ModelPage} page */
export function decoderList({ phases, kv_cache }, page) {
  if (!kv_cache) return false;
  const size = kv_cache.bytes_per_token;
  const cache = h(
    "p",
    { title: size === null ? null : counted(size, "byte") },
    `KV cache: ${size === null ? "unknown size" : bytesText(size)} per token, for one sequence (self-attention only).`,
  );
  return section("Decoder", null, [phases.length > 0 && phaseTable(phases, page), cache]);
}

/** @param {Phase[]} phases @param {ModelPage} page */
function phaseTable(phases, page) {
  /** @param {string} title @param {(phase: Phase) => HTMLElement} cell */
  const row = (title, cell) => h("tr", null, h("th", { scope: "row" }, title), phases.map(cell));
  /** @param {Phase} phase */
  function heading({ name, dims, input_values }) {
    const settings = (/** @type {object} */ all) => Object.entries(all).map((pair) => pair.join("="));
    const show = () =>
      page.store.push({ dims: settings(dims), shapes: [], inputValues: settings(input_values) });
    const sizes = dimsText({ ...dims, ...input_values });
    const title =
      page.backend.shapeInference && page.can.trySizes
        ? link(TITLES[name], show, `Show the model at ${sizes}`)
        : TITLES[name];
    return h("th", { class: "numeric", scope: "col", title: sizes }, title);
  }
  return h(
    "table",
    { class: "overview-phases" },
    h("thead", null, h("tr", null, h("td"), phases.map(heading))),
    h(
      "tbody",
      null,
      row("New + cached tokens", (each) =>
        numeric(`${exactText(each.new_tokens)} + ${exactText(each.past_tokens)}`),
      ),
      row("Multiply-accumulates", (each) => totalCell(each.macs, countText)),
      row("Peak activations", (each) => totalCell(each.peak_activation_bytes, bytesText)),
    ),
  );
}

/** @param {Total} total @param {(amount: number) => string} format */
function totalCell({ value, at_least, gaps }, format) {
  if (value !== null) return numeric(format(value), exactText(value));
  const why = `It leaves out the parts ${gaps.map(({ reason }) => reason).join(", and those ")}.`;
  return numeric(at_least ? `≥ ${format(at_least)}` : "?", why);
}
