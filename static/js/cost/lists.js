/** The Overview's lists: operators, precisions and dynamic axes. */

import { link, sizesButton } from "viewer/cost/headline";
import { h } from "viewer/shell/dom";
import { bytesText, countText, exactText, shareText } from "viewer/text/figures";

/** @import { AxisUse, OperatorRow, Overview, Precision } from "viewer/cost/types" */
/** @import { Child } from "viewer/shell/dom" */
/** @import { ModelPage } from "viewer/shell/model_page" */

const MOST_USES = 3;

/** @param {string} title @param {Child} beside @param {Child} content */
export const section = (title, beside, content) =>
  h("section", { "aria-label": title }, h("header", null, h("h2", null, title), beside), content);

/** @param {Child} content @param {string} [title] */
export const numeric = (content, title) => h("td", { class: "numeric", title }, content);

/** @param {number} part @param {number} most */
const bar = (part, most) =>
  h("td", { class: "overview-bar" }, part > 0 && h("i", { style: `width: ${(100 * part) / most}%` }));

/** Builds a table's header. All columns but the first hold numbers. @param {(string | false)[]} titles */
function head(titles) {
  const cells = titles
    .filter((title) => title !== false)
    .map((title, at) => (title ? h("th", { class: at > 0 && "numeric" }, title) : h("td")));
  return h("thead", null, h("tr", null, cells));
}

/** @param {ModelPage} page @param {string} field @param {string} text */
const search = (page, field, text) => () =>
  page.store.push({ query: `${field}:${/^[\w.-]+$/.test(text) ? text : `"${text}"`}`, hit: "" });

/** @param {Overview} overview @param {ModelPage} page */
export function operatorList({ operators, assumed, has_opsets = true }, page) {
  const usesOf = (/** @type {OperatorRow} */ row) => row.count + row.in_functions;
  const most = operators.reduce((largest, row) => Math.max(largest, usesOf(row)), 0);
  const hasBodies = operators.some((row) => row.in_functions);
  const titles = [
    "Operator",
    has_opsets && "Version",
    "Count",
    hasBodies && "In functions",
    "",
    assumed ? "MACs (assumed)" : "MACs",
  ];
  const width = titles.filter((title) => title !== false).length;

  /** @param {OperatorRow} row */
  function line(row) {
    const { op_type, domain, version } = row;
    const macs = assumed ? row.assumed_macs : row.macs;
    const find = search(page, "op", domain ? `${domain}.${op_type}` : op_type);
    return h(
      "tr",
      null,
      h("td", null, link(op_type, find, `Find every ${op_type}`)),
      has_opsets && numeric(row.is_function ? "function" : (version ?? "?")),
      numeric(exactText(row.count)),
      hasBodies && numeric(row.in_functions > 0 && exactText(row.in_functions)),
      bar(usesOf(row), most),
      macs === null ? numeric("?", "Unknown") : numeric(macs > 0 && countText(macs), exactText(macs)),
    );
  }
  const domains = [...new Set(operators.map(({ domain }) => domain))].sort().map((domain) => {
    const rows = operators.filter((row) => row.domain === domain);
    const opset = rows[0].opset === null ? "not imported" : `opset ${rows[0].opset}`;
    const title = h("th", { colspan: width, scope: "rowgroup" }, `${domain || "ai.onnx"} · ${opset}`);
    return h("tbody", null, has_opsets && h("tr", null, title), rows.map(line));
  });
  const content = operators.length
    ? h("table", null, head(titles), domains)
    : h("p", null, "It has no nodes.");
  return section("Operators", null, content);
}

/** @param {Precision[]} precisions @param {ModelPage} page */
export function precisionList(precisions, page) {
  const whole = precisions.reduce((sum, { bytes }) => sum + bytes, 0);
  const rows = precisions.map(({ dtype, tensors, parameters, bytes }) =>
    h(
      "tr",
      null,
      h("td", null, link(dtype, search(page, "dtype", dtype), `Find every ${dtype} value`)),
      numeric(exactText(tensors)),
      numeric(countText(parameters), exactText(parameters)),
      numeric(bytesText(bytes), exactText(bytes)),
      numeric(shareText(bytes, whole)),
    ),
  );
  const table = h(
    "table",
    null,
    head(["Type", "Tensors", "Parameters", "Bytes", "Share"]),
    h("tbody", null, rows),
  );
  return section("Weights by precision", null, rows.length ? table : h("p", null, "It stores no weights."));
}

/** @param {Overview} overview @param {ModelPage} page */
export function axesList({ dynamic_axes: axes, assumed }, page) {
  if (!axes.length)
    return section("Dynamic axes", null, h("p", null, "None: inputs and outputs have fixed sizes."));
  /** @param {AxisUse} use */
  const useLink = ({ name, key, axis, is_input }) =>
    link(
      axis === null ? name : `${name}[${axis}]`,
      () => page.goTo(key),
      is_input ? "An input" : "An output",
    );
  const rows = axes.map(({ name, size, uses }) =>
    h(
      "tr",
      null,
      h("td", null, name || h("em", null, "unnamed")),
      numeric(
        size === null
          ? h(
              "em",
              null,
              assumed?.chosen.includes(name) ? `${exactText(assumed.dims[name])} assumed` : "not set",
            )
          : exactText(size),
      ),
      h(
        "td",
        { class: "overview-uses" },
        uses.slice(0, MOST_USES).map(useLink),
        uses.length > MOST_USES && h("em", null, `and ${uses.length - MOST_USES} more`),
      ),
    ),
  );
  return section(
    "Dynamic axes",
    sizesButton(page, "overview-link"),
    h("table", null, h("tbody", null, rows)),
  );
}
