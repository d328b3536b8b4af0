/** The report on a device target: its figures, the nodes that fall back to the CPU, and the fixes. */

import { editFields } from "viewer/edit/dims";
import { offerEdit } from "viewer/edit/offer";
import { linkTo, someOf } from "viewer/findings/tab";
import { h, icon } from "viewer/shell/dom";
import { bytesText, counted, exactText, shareText } from "viewer/text/figures";

/** @import { Edit } from "viewer/backend/interface" */
/** @import { ModelPage } from "viewer/shell/model_page" */
/** @import { Fallback, Fix, Partitions } from "viewer/target/types" */

/** @param {string} title @param {Partitions} report @param {HTMLElement} colouring The choice of colours. */
export function deviceHeadline(title, report, colouring) {
  const {
    count,
    nodes,
    nodes_on_device: placed,
    macs,
    macs_on_device: placedMacs,
    crossing_bytes: bytes,
  } = report;
  const figures = [
    [exactText(count), count === 1 ? "partition" : "partitions"],
    [nodes ? shareText(placed, nodes) : "0", `of nodes (${exactText(placed)} of ${exactText(nodes)})`],
    macs === 0
      ? ["No", "MACs"]
      : macs === null || placedMacs === null
        ? ["Unknown", "share of MACs"]
        : [shareText(placedMacs, macs), "of MACs"],
    [bytes === null ? "Unknown" : bytesText(bytes), bytes === null ? "bytes cross" : "cross in a run"],
  ];
  const kind = h(
    "span",
    { class: "device-kind", "data-estimate": report.estimate },
    report.estimate ? "Estimate" : "Asked of the provider",
  );
  return h(
    "div",
    { class: "device-headline" },
    h("header", null, h("h3", null, `On ${title}`), kind, colouring),
    h(
      "div",
      { class: "device-figures" },
      figures.map(([figure, what]) => h("p", null, h("strong", null, figure), ` ${what}`)),
    ),
    h("p", { class: "finding-fix" }, `Source: ${report.source}`),
  );
}

/** A derived reason is viewer's own, because the provider gave none. @param {Fallback} node */
export const reasonOf = ({ reason, origin }) => (origin === "derived" ? `${reason}, derived` : reason);

/** Groups nodes by their reason, with the most common first. @param {Fallback[]} fallback */
export function byReason(fallback) {
  /** @type {Map<string, Fallback[]>} */
  const groups = new Map();
  for (const node of fallback) {
    const name = `${reasonOf(node)} ${node.message}`;
    if (!groups.get(name)?.push(node)) groups.set(name, [node]);
  }
  return [...groups.values()].sort((one, other) => other.length - one.length);
}

/** @param {Partitions} report @param {ModelPage} page */
export function fallbackList({ fallback }, page) {
  const groups = byReason(fallback);
  const rowOf = (/** @type {Fallback[]} */ nodes) =>
    h(
      "details",
      { class: "target-holder", open: nodes === groups[0] },
      h(
        "summary",
        null,
        icon("chevron-right"),
        h("code", null, reasonOf(nodes[0])),
        h("span", null, nodes[0].message),
        h("small", null, `×${exactText(nodes.length)}`),
      ),
      someOf(nodes, "finding-places", (node) => linkTo(node, page)),
    );
  const verb = fallback.length === 1 ? "falls" : "fall";
  const title = `${fallback.length ? `${counted(fallback.length, "node")} ${verb}` : "No node falls"} back to the CPU`;
  return h("div", { class: "device-fallback" }, h("h3", null, title), groups.map(rowOf));
}

/** @param {Partitions} report @param {ModelPage} page */
export function fixesAndNotes({ fixes, notes }, page) {
  /** @param {Fix} fix */
  function itemOf({ summary, command, edits: flags }) {
    const edits = editsOf(flags);
    const offer = edits && offerEdit(page, "Fix in a copy", edits);
    return h("li", null, h("p", null, summary, !offer && command && h("code", null, command)), offer);
  }
  return [
    ...(fixes.length ? [h("h3", null, "Fixes, by what they gain"), h("ol", null, fixes.map(itemOf))] : []),
    ...notes.map((note) => h("p", { class: "finding-fix" }, note)),
  ];
}

/** @type {Record<string, Edit>} */
const PLAIN_FLAGS = {
  "--remove-initializer-inputs": { edit: "remove_initializer_inputs" },
  "--remove-waste": { edit: "remove_waste" },
  "--fold-batch-norm": { edit: "fold_batch_norm" },
};

/** Converts the flags of `viewer edit`, or returns null if the page cannot apply them all. @param {string[][]} flags */
function editsOf(flags) {
  const wordsOf = (/** @type {string} */ name) =>
    flags.filter(([flag]) => flag === name).map(([, word]) => word);
  const { dims, shapes } = editFields({
    dims: wordsOf("--dim"),
    shapes: wordsOf("--shape"),
    inputValues: [],
  });
  const sized = { edit: "set_dims", dims, shapes };
  const edits = flags.map(([flag]) => (flag === "--dim" || flag === "--shape" ? sized : PLAIN_FLAGS[flag]));
  return edits.length && edits.every(Boolean) ? [...new Set(edits)] : null;
}
