/** What a comparison says as a whole: its two models, and its themes in plain words. */

import { counted } from "viewer/answers/figures";
import { compareModels } from "viewer/compare/choose";
import { h, icon, iconButton } from "viewer/shell/dom";
import { may } from "viewer/shell/may";

/** @import { Changes } from "viewer/compare/changes" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** The models of a shared comparison have no ids, and no pages of their own. @param {ModelPage} page */
export function modelsLine({ model }) {
  const [old, next] = model.sides ?? [];
  /** @param {string} role @param {{id: string, name: string}} side */
  const named = (role, { id, name }) => [
    h("small", null, role),
    id ? h("a", { href: `m/${id}`, title: `Open ${name} alone` }, name) : h("span", { title: name }, name),
  ];
  const swap = old.id && iconButton("compare", "Swap old and new", () => compareModels(next.id, old.id));
  return h("div", { class: "changes-models" }, named("old", old), named("new", next), swap);
}

/** @param {Changes} changes */
export function summary(changes) {
  const { report } = changes;
  const caveat = !may.weights
    ? "This link was shared without weights, so differences in weights are left out."
    : report.weights_unknown
      ? `${counted(report.weights_unknown, "weight")} could not be compared. ${report.weights_problem}`
      : "";
  const themes = report.themes.map((theme, at) => {
    if (!theme.changes.length) return h("p", { class: "changes-theme" }, theme.text);
    const isOn = changes.filter === theme;
    const onclick = () => changes.list(isOn ? undefined : theme);
    const title = isOn ? "List all changes" : "List only these changes";
    const props = { id: `theme-${at}`, class: "changes-theme", title, "aria-pressed": String(isOn), onclick };
    return h("button", props, theme.text);
  });
  const verdict = caveat ? "No difference in what was compared" : "No difference";
  return [
    h("h2", null, report.changes.length ? "Summary" : verdict),
    ...(caveat ? [h("p", { class: "changes-caveat" }, icon("info"), h("span", null, caveat))] : []),
    ...themes,
    ...report.notes.map((note) => h("p", { class: "changes-note" }, note)),
  ];
}
