/** The start page's lists of served and recent models. */

import { h, icon, iconButton } from "viewer/shell/dom";
import { showError } from "viewer/shell/notices";
import { askToDelete } from "viewer/start/delete_dialog";
import { linksOf, removeModel } from "viewer/upload/library";
import { sizeCells } from "viewer/upload/model_rows";

/** @import { Listed } from "viewer/upload/library" */

const SHOWN_AT_FIRST = 8;
/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const SECONDS_IN = [
  ["year", 31_536_000],
  ["month", 2_592_000],
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
];

/** @param {Listed[]} models @param {() => unknown} changed */
export function modelLists(models, changed) {
  const served = models.filter((model) => model.served);
  const recent = models
    .filter((model) => !model.served)
    .sort((a, b) => (b.opened_at ?? 0) - (a.opened_at ?? 0));
  return Object.entries({ Served: served, Recent: recent })
    .filter(([, members]) => members.length)
    .map(([title, members]) => list(title, members, changed));
}

/** @param {string} title @param {Listed[]} models @param {() => unknown} changed */
function list(title, models, changed) {
  const rows = h("ul", { class: "models" });
  /** @param {Listed[]} shown */
  const show = (shown) => {
    const sizes = sizeCells(shown);
    rows.replaceChildren(...shown.map((model, at) => row(model, sizes[at], changed)));
  };
  show(models.slice(0, SHOWN_AT_FIRST));
  if (models.length > SHOWN_AT_FIRST) {
    const more = h(
      "button",
      { class: "models-more", onclick: () => show(models) },
      `Show all ${models.length}`,
    );
    rows.append(h("li", null, more));
  }
  return h("section", null, h("h2", null, title), rows);
}

/** @param {Listed} model @param {HTMLElement} size @param {() => unknown} changed */
function row(model, size, changed) {
  const upload = model.folder ? `Uploaded from ${model.folder}` : "Uploaded";
  const places = { file: model.folder, address: model.folder, sample: "Sample", comparison: "Comparison" };
  const place = { ...places, upload }[model.kind];
  const removal =
    model.kind === "upload"
      ? `Delete the uploaded copy of ${model.name}`
      : `Remove ${model.name} from this list`;
  async function remove() {
    try {
      const kept =
        model.kind === "upload" ? await askToDelete(removal, (await linksOf(model.id)).shares) : [];
      if (!kept) return;
      await removeModel(model.id, kept);
    } catch (error) {
      showError(`${model.name} could not be removed`, error);
    }
    changed();
  }
  return h(
    "li",
    null,
    h(
      "a",
      { href: model.url },
      icon("file"),
      h("span", { class: "model-name", title: model.name }, model.name),
      h("span", { class: "model-place", title: place }, place),
      h("span", { class: "model-fact" }, model.opened_at ? timeAgo(model.opened_at) : ""),
      size,
    ),
    !model.served && iconButton("close", removal, remove),
  );
}

/** @param {number} unixSeconds */
function timeAgo(unixSeconds) {
  const age = Date.now() / 1000 - unixSeconds;
  const step = SECONDS_IN.find(([, seconds]) => age >= seconds);
  return step ? new Intl.RelativeTimeFormat("en").format(-Math.floor(age / step[1]), step[0]) : "just now";
}
