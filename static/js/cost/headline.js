/** The totals at the top of the Overview, and what they could not count. */

import { dimsText } from "viewer/cost/assumed";
import { byId, h, icon } from "viewer/shell/dom";
import { bytesText, counted, countText, exactText, listText } from "viewer/text/figures";

/** @import { Assumed, Gap, Overview, Total } from "viewer/cost/types" */
/** @import { Child } from "viewer/shell/dom" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {string} text @param {() => unknown} onclick @param {string} [title] */
export const link = (text, onclick, title) => h("button", { class: "overview-link", onclick, title }, text);

/** @param {Overview} overview @param {ModelPage} page */
export function headline(overview, page) {
  const { assumed, total_bytes, file_bytes } = overview;
  const { macs, peak_activation_bytes: peak, peak_key } = assumed ?? overview;
  const { parameters, generated_parameters: generated, operators, nodes } = overview;
  /** @param {string} text @param {string} panel */
  const toTab = (text, panel) => link(text, () => page.store.push({ panel }));
  const external = total_bytes > file_bytes && `${bytesText(total_bytes - file_bytes)} external · `;
  const totals = h(
    "dl",
    { class: "overview-totals" },
    figure("Size", bytesText(total_bytes), counted(total_bytes, "byte"), [external, toTab("Why", "size")]),
    figure("Nodes", exactText(nodes), "", toTab(counted(operators.length, "operator"), "nodes")),
    figure("Parameters", countText(parameters), exactText(parameters), [
      toTab(`${bytesText(overview.weight_bytes)} of weights`, "weights"),
      generated > 0 && h("div", null, `${countText(generated)} more are generated`),
    ]),
    totalFigure(
      "Multiply-accumulates",
      macs,
      countText,
      macs.at_least > 0 && link("Colour the graph", () => page.store.push({ colour: "compute" })),
      assumed !== null,
    ),
    totalFigure(
      "Peak activations",
      peak,
      bytesText,
      peak_key && peak.value !== null && link("Go to the peak", () => page.goTo(peak_key)),
      assumed !== null,
    ),
  );
  const notes = [...new Set([...macs.notes, ...peak.notes])];
  const remarks = [
    gapsBox(overview, page),
    notes.length > 0 && h("p", { class: "overview-notes" }, notes.join(" ")),
  ];
  return [totals, ...remarks.filter((remark) => remark instanceof Node)];
}

/** @param {string} name @param {string} text @param {string} exact @param {Child} more @param {boolean} [isAssumed] */
function figure(name, text, exact, more, isAssumed) {
  return h(
    "div",
    null,
    h("dt", null, name),
    h(
      "dd",
      { class: "overview-figure", title: exact || null },
      text,
      isAssumed && h("span", { class: "overview-assumed" }, "assumed"),
    ),
    h("dd", null, more),
  );
}

/** @param {string} name @param {Total} total @param {(amount: number) => string} format @param {Child} more @param {boolean} isAssumed */
function totalFigure(name, { value, at_least, set_dims, set_shapes }, format, more, isAssumed) {
  if (value !== null) return figure(name, format(value), exactText(value), more, isAssumed);
  // Without sizes, only a very small part of the total can be counted.
  if (!at_least || set_dims.length || set_shapes.length) return figure(name, "Unknown", "", false);
  return figure(name, `≥ ${format(at_least)}`, `At least ${exactText(at_least)}`, more, isAssumed);
}

/** @param {Overview} overview @param {ModelPage} page */
function gapsBox(overview, page) {
  const { assumed } = overview;
  const { macs, peak_activation_bytes: peak } = assumed ?? overview;
  if (!assumed && !macs.gaps.length && !peak.gaps.length) return false;
  const unset = [...new Set([macs, peak].flatMap((total) => [...total.set_dims, ...total.set_shapes]))];
  return h(
    "div",
    { class: "overview-gaps" },
    icon("info"),
    h(
      "div",
      null,
      assumed && h("strong", null, `Assumed sizes: ${dimsText(assumed.dims, assumed.chosen)}.`),
      assumed?.formula && h("p", null, "Multiply-accumulates = ", h("code", null, assumed.formula)),
      unset.length > 0 && h("strong", null, `These totals need a size for ${listText(unset, 6)}.`),
      macs.gaps.map((gap) => gapLine("Multiply-accumulates", gap, "node", page)),
      peak.gaps.map((gap) => gapLine("Peak activations", gap, "value", page)),
    ),
    assumed ? changeButton(assumed, page) : unset.length > 0 && sizesButton(page, "button primary"),
  );
}

/** Builds the button that opens "Try a size" with the assumed sizes filled in. @param {Assumed} assumed @param {ModelPage} page */
function changeButton({ dims, chosen }, page) {
  function onclick() {
    byId("sizes").dataset.suggested = JSON.stringify(chosen.map((name) => `${name}=${dims[name]}`));
  }
  return (
    page.backend.shapeInference &&
    page.can.trySizes &&
    h("button", { class: "button", popovertarget: "sizes", onclick }, "Change sizes")
  );
}

/** @param {string} total @param {Gap} gap @param {string} noun @param {ModelPage} page */
function gapLine(total, { reason, count, operators, keys }, noun, page) {
  const which = operators.length ? ` (${listText(operators, 4)})` : "";
  return h(
    "p",
    null,
    `${total} leave out ${counted(count, noun)} ${reason}${which}. `,
    keys.length > 0 && link(count > 1 ? "Go to the first" : "Go there", () => page.goTo(keys[0])),
  );
}

/**
 * Builds the button that opens "Try a size", if the page has that form.
 * @param {ModelPage} page @param {string} look
 */
export const sizesButton = (page, look) =>
  page.backend.shapeInference &&
  page.can.trySizes &&
  h("button", { class: look, popovertarget: "sizes" }, "Set sizes");
