/** The summary of a comparison: its two models, and its change groups in plain words. */

import { compareModels } from "viewer/compare/choose";
import { may } from "viewer/shell/capabilities";
import { h, icon, iconButton } from "viewer/shell/dom";
import { counted } from "viewer/text/figures";

/** @import { Changes, Report } from "viewer/compare/changes" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * Names the two models. In a shared comparison they have no ids, so they are not links.
 * @param {ModelPage} page
 */
export function modelsLine(page) {
  const [old, next] = page.model.sides ?? [];
  /** @param {string} role @param {{id: string, name: string}} side */
  const named = (role, { id, name }) => [
    h("small", null, role),
    id ? h("a", { href: `m/${id}`, title: `Open ${name} alone` }, name) : h("span", { title: name }, name),
  ];
  const swap =
    old.id && iconButton("compare", "Swap old and new", () => compareModels(page, next.id, old.id));
  return h("div", { class: "changes-models" }, named("old", old), named("new", next), swap);
}

/**
 * Builds the line that shows the progress of reading large weights. The line updates itself.
 * @param {Changes} changes
 */
export function readingLine(changes) {
  const element = h("p", { class: "changes-reading" });
  const bar = h("progress", { "aria-label": "Weights read" });
  const retry = h("button", { class: "button", onclick: () => changes.readOn() }, "Try again");
  function show() {
    const { progress, problem } = changes.reading;
    bar.value = progress;
    const text = problem
      ? `The weights were not all read. ${problem}`
      : `Reading every weight: ${Math.floor(progress * 100)}%. More differences may turn up.`;
    element.replaceChildren(h("span", null, text), problem ? retry : bar);
  }
  changes.addEventListener("reading", show);
  show();
  return element;
}

/** @param {Changes} changes @param {HTMLElement} reading */
export function summary(changes, reading) {
  const { report } = changes;
  const caveat = caveatOf(report);
  const groups = report.themes.map((group, at) => {
    if (!group.changes.length) return h("p", { class: "changes-theme" }, group.text);
    const isOn = changes.filter === group;
    function onclick() {
      changes.list(isOn ? undefined : group);
      if (report.is_conversion && !isOn) changes.goTo(group.changes[0]);
    }
    const title = isOn ? "List all changes" : "List only these changes";
    const props = { id: `theme-${at}`, class: "changes-theme", title, "aria-pressed": String(isOn), onclick };
    const warns = report.is_conversion ? group.is_problem : group.breaks_callers;
    return h("button", props, warns && icon("warning"), h("span", null, group.text));
  });
  return [
    h("h2", null, headline(report)),
    ...(report.is_reading ? [reading] : []),
    ...(caveat ? [h("p", { class: "changes-caveat" }, icon("info"), h("span", null, caveat))] : []),
    ...groups,
    ...report.notes.map((note) => h("p", { class: "changes-note" }, note)),
  ];
}

/** @param {Report} report */
function headline({ changes, equal, is_reading }) {
  if (changes.length) return is_reading ? "Summary so far" : "Summary";
  if (is_reading) return "Comparing the weights";
  return equal && may.weights ? "No difference" : "It is not known whether the models are equal";
}

/** @param {Report} report */
function caveatOf(report) {
  if (!may.weights) return "This link was shared without weights, so differences in weights are left out.";
  if (report.is_reading) return "";
  if (report.weights_unknown)
    return `${counted(report.weights_unknown, "weight")} could not be compared. ${report.weights_problem}`;
  return report.weights_left_out ? "A file was saved without its weights, so they were not compared." : "";
}
