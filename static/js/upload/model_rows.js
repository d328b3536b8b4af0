/** A list of models to choose from, with their sizes. */

import { h, icon } from "viewer/shell/dom";
import { bytesText } from "viewer/text/figures";
import { sizesWithData } from "viewer/upload/library";

/** @import { Listed } from "viewer/upload/library" */

/**
 * Makes the elements that show the models' sizes. The size of the model file is shown at once, and is
 * replaced when the server has found the data files.
 * @param {Listed[]} models
 */
export function sizeCells(models) {
  const cells = models.map(({ size }) =>
    h("span", { class: "model-fact model-size" }, size === null ? "" : bytesText(size)),
  );
  const ids = models.filter(({ kind }) => kind === "file" || kind === "upload").map(({ id }) => id);
  if (ids.length) {
    sizesWithData(ids).then(
      (sizes) => {
        for (const [at, { id }] of models.entries())
          if (id in sizes) cells[at].textContent = bytesText(sizes[id]);
      },
      () => undefined,
    );
  }
  return cells;
}

/**
 * Lists models that came together. Each is named by its path from the folder that holds them all.
 * @param {Listed[]} models
 * @param {{current?: string, choose?: (model: Listed) => void}} options Without `choose`, a row is a link.
 */
export function modelRows(models, { current, choose }) {
  const folders = models.map(({ folder }) => folder.split(/[/\\]/).filter(Boolean));
  let shared = 0;
  while (folders.every((parts) => shared < parts.length && parts[shared] === folders[0][shared])) shared++;
  const sizes = sizeCells(models);
  const rows = models.map((model, at) => {
    const name = [...folders[at].slice(shared), model.name].join("/");
    /** @param {MouseEvent} event */
    const onclick = (event) => {
      if (!choose) return;
      event.preventDefault();
      choose(model);
    };
    const isCurrent = model.id === current;
    const link = h(
      "a",
      { href: model.url, onclick, "aria-current": isCurrent ? "page" : undefined },
      icon(isCurrent ? "check" : "file"),
      h("span", { class: "model-name", title: name }, name),
      sizes[at],
    );
    return { name, row: h("li", null, link) };
  });
  rows.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  return h(
    "ul",
    { class: "models model-choices" },
    rows.map(({ row }) => row),
  );
}
