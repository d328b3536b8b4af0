/** Shows which branches and iterations a run's inner values are from, and lets the user choose an iteration. */

import { linkTo, someOf } from "viewer/findings/tab";
import { h, icon } from "viewer/shell/dom";
import { exactText } from "viewer/text/figures";

/** @import { Badge } from "viewer/overlay/badges" */
/** @import { Body, Enclosing, Report } from "viewer/run/types" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** Writes a path such as "block › choose (then_branch) › repeat (iteration 3)". @param {Enclosing[]} path */
export const pathText = (path) =>
  path
    .map(({ name, op_type, body, iteration }) => {
      const detail = iteration === null ? body : `iteration ${iteration}`;
      return (name || op_type) + (detail ? ` (${detail})` : "");
    })
    .join(" › ");

/** @param {Enclosing[]} [path] */
export const pathLine = (path) => (path?.length ? h("p", null, `In ${pathText(path)}`) : null);

/** @param {Body} body */
const skipped = ({ name, iterations }) => (iterations === 0 ? "ran no iteration" : `${name} was not taken`);

/** @param {Report} report @returns {[string, Badge][]} */
export const bodyBadges = ({ bodies = [] }) =>
  bodies
    .filter(({ ran }) => !ran)
    .map((body) => {
      const tag = body.iterations === 0 ? "no iteration" : `${body.name.replace("_branch", "")} not taken`;
      return [body.key, { tone: "note", text: `In this run: ${skipped(body)}.`, tag }];
    });

/**
 * Builds the summary's item, if the run has a loop, an If or a body that was not observed.
 * @param {Report} report @param {ModelPage} page @param {(loop: string, iteration: number) => void} choose
 */
export function bodiesItem({ bodies = [] }, page, choose) {
  const listed = bodies.filter(({ ran, iteration, note }) => !ran || iteration !== null || note);
  if (!listed.length) return [];
  listed.sort((one, other) => Number(other.ran) - Number(one.ran));

  /** @param {Body} body */
  function chooser({ node, iteration, iterations }) {
    /** @type {HTMLInputElement} */
    const input = h("input", {
      type: "number",
      min: 0,
      max: iterations === null ? undefined : iterations - 1,
      required: true,
      value: String(iteration),
      "aria-label": `Iteration of ${node.name || node.op_type}`,
      title: "Iterations count from 0. The model runs again.",
      onchange: () => input.reportValidity() && choose(node.key, input.valueAsNumber),
    });
    const range = iterations === null ? "" : `of 0 to ${exactText(iterations - 1)}`;
    return h("label", { class: "run-inputs" }, "iteration", input, range);
  }
  /** @param {Body} body */
  const row = (body) =>
    h(
      "div",
      { title: body.path.length ? `In ${pathText(body.path)}` : "" },
      h(
        "div",
        { class: "run-inner" },
        linkTo(body.node, page),
        body.ran ? body.iteration !== null && chooser(body) : skipped(body),
      ),
      body.note && h("p", null, body.note),
    );
  const content = h("div", null, h("h3", null, "Branches and loops"), someOf(listed, "run-bodies", row));
  return [h("div", { class: "run-item", "data-tone": "note" }, icon("info"), content)];
}
