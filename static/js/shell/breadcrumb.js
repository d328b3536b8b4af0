/** The model's name and the graphs that lead to the one shown. If the top bar is too narrow, those float over the canvas. */

import { byId, h, icon } from "viewer/shell/dom";
import { float } from "viewer/shell/floating";

/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {HTMLElement} crumb */
const isWhole = (crumb) => crumb.scrollWidth <= crumb.clientWidth;

/** Returns the function that shows the path of the current picture. @param {ModelPage} page */
export function mountBreadcrumb(page) {
  const bar = byId("breadcrumb");
  const floating = h("nav", { id: "graph-path", "aria-label": "Enclosing graphs", hidden: true });
  float("top-left", floating);

  /** @param {string} text @param {string} [root] @param {string} [title] */
  const crumb = (text, root, title = text) =>
    root === undefined
      ? h("span", { class: "crumb", title, "aria-current": "page" }, text)
      : h("button", { class: "crumb", title, onclick: () => page.enter(root) }, text);
  /** @param {HTMLElement[]} crumbs */
  const joined = (crumbs) =>
    crumbs.flatMap((each, depth) => (depth ? [icon("chevron-right"), each] : [each]));

  function show() {
    const { crumbs: whole, branches = [] } = page.stage.picture?.scene ?? {};
    if (!whole) return;
    // The branch switch names such a body, so the model's name keeps the room.
    const path =
      whole.length === 2 && branches.some(({ root }) => root === whole[1].root) ? [whole[0]] : whole;
    const crumbs = path.map(({ root, title }, depth) =>
      crumb(depth ? title : page.model.name, depth < path.length - 1 ? root : undefined),
    );
    bar.replaceChildren(...joined(crumbs));
    floating.replaceChildren();
    floating.hidden = crumbs.length === 1 || crumbs.every(isWhole);
    if (floating.hidden) return;
    bar.replaceChildren(crumbs[0]);
    // The outer graphs go behind one crumb until the rest can be read.
    for (let first = 1; first < crumbs.length; first++) {
      const [skipped, inner] = [path.slice(1, first), crumbs.slice(first)];
      const titles = skipped.map(({ title }) => title).join(" › ");
      const outer = skipped.length ? [crumb("…", skipped.at(-1)?.root, titles)] : [];
      floating.replaceChildren(...joined([...outer, ...inner]));
      if (inner.every(isWhole)) break;
    }
  }
  const observer = new ResizeObserver(() => {
    if (bar.children.length > 1 || !floating.hidden) requestAnimationFrame(show);
  });
  for (const room of [bar, byId("stage")]) observer.observe(room);
  return show;
}
