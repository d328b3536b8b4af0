/** Adds refined shapes, "Try a size" and reloading to a model's page. Loaded after the first picture. */

import { offerDims } from "viewer/edit/dims";
import { cachedQuery } from "viewer/panel/query_cache";
import { watchFile } from "viewer/reload/file_watcher";
import { prefetchModules } from "viewer/reload/prefetch";
import { byId, h, icon, iconButton } from "viewer/shell/dom";
import { float } from "viewer/shell/floating";
import { KEYS } from "viewer/shell/keys";
import { messageOf } from "viewer/shell/notices";
import { ShapeFlow } from "viewer/sizes/flow";
import { sizesForm } from "viewer/sizes/form";
import { isSet, NO_SIZES, partsOf, sameSizes, sizesText } from "viewer/sizes/settings";
import { hangUnder } from "viewer/view/popup";

/** @import { ShapeInference } from "viewer/backend/interface" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @param {ModelPage} page */
export async function mountSizes(page) {
  const { shapeInference } = page.backend;
  if (!shapeInference) return;
  const label = h("span");
  const button = h(
    "button",
    { id: "sizes-button", class: "button menu-button", popovertarget: "sizes" },
    label,
  );
  const status = h("div", { id: "shapes-status", role: "status" });
  const notes = h("div", { id: "stage-notes" }, status);
  const flow = new ShapeFlow(page, shapeInference, () => {
    const text = sizesText(flow.shown ?? NO_SIZES);
    label.textContent = text || "Try a size";
    button.title = text ? `Shapes are for ${text} (S)` : "Give symbols or inputs a size (S)";
    button.classList.toggle("sizes-set", text !== "");
    status.replaceChildren(statusOf(flow, page));
  });
  flow.start();
  page.reload = () => flow.reload();
  await Promise.all([page.addStyle("sizes"), page.addStyle("menu")]);
  if (page.can.trySizes) {
    button.append(icon("chevron-down"));
    byId("sizes-slot").append(button, popover(button, flow, shapeInference, page));
    KEYS.push({ section: "View", keys: ["s"], does: "Try a size", run: () => button.click() });
  }
  float("bottom-left", notes);
  watchFile(page, notes, page.reload);
  prefetchModules();
}

/** @param {HTMLElement} button @param {ShapeFlow} flow @param {ShapeInference} shapeInference @param {ModelPage} page */
function popover(button, flow, shapeInference, page) {
  const element = h("div", { id: "sizes", popover: true, role: "dialog", "aria-label": "Try a size" });
  hangUnder(element, button);
  element.addEventListener("beforetoggle", async (event) => {
    if (/** @type {ToggleEvent} */ (event).newState !== "open") return;
    /** @type {string[]} The button that opened the form may suggest sizes for dims that are not set. */
    const suggested = JSON.parse(element.dataset.suggested ?? "[]");
    delete element.dataset.suggested;
    // Text that is typed before the form has loaded must not trigger the page's keyboard shortcuts.
    const early = h("input", { class: "sizes-line", "aria-label": "Sizes", autofocus: true });
    element.replaceChildren(h("header", null, early));
    try {
      const apply = async (/** @type {import("viewer/backend/interface").Sizes} */ sizes) => {
        await flow.apply(sizes);
        if (!element.contains(form.element)) return;
        // The user may have gone on to another control while the shapes were inferred.
        const hasFocus = element.contains(document.activeElement) || document.activeElement === document.body;
        element.hidePopover();
        if (hasFocus) page.stage.canvas.focus();
      };
      const dynamicDims = await shapeInference.dynamicDims();
      const shown = flow.shown ?? NO_SIZES;
      const offered = suggested.filter((each) =>
        dynamicDims.symbols.some(({ name }) => name === partsOf(each)[0]),
      );
      const form = sizesForm(dynamicDims, { ...shown, dims: [...shown.dims, ...offered] }, apply, (typed) =>
        offerDims(page, typed),
      );
      element.replaceChildren(form.element);
      form.line.focus();
      if (early.value) form.line.value = early.value;
      else form.line.select();
    } catch (error) {
      early.after(h("p", { class: "sizes-error", role: "alert" }, messageOf(error)));
    }
  });
  return element;
}

/** @param {ShapeFlow} flow @param {ModelPage} page */
function statusOf(flow, page) {
  const { awaited, trouble, failures } = flow;
  const shown = flow.shown ?? NO_SIZES;
  if (awaited) {
    const named = (/** @type {typeof shown} */ sizes) => sizesText(sizes) || "the model’s own sizes";
    const isQuiet = sameSizes(awaited, shown);
    const text = isQuiet
      ? "Refining shapes"
      : `Inferring shapes for ${named(awaited)}. Still showing ${named(shown)}.`;
    return h("div", { class: `stage-note${isQuiet ? " quiet" : ""}` }, h("i", { class: "spinner" }), text);
  }
  const misfits = `These sizes do not fit ${failures === 1 ? "1 node" : `${failures} nodes`}`;
  if (!trouble && !(failures && isSet(shown))) return "";
  function listMisfits() {
    page.select("");
    if (byId("side").hidden) page.side.toggle();
  }
  const which = h("button", { class: "button", onclick: listMisfits }, "Show which");
  /** @type {HTMLElement} */
  const note = h(
    "div",
    { class: "stage-note warning" },
    icon("warning"),
    h("div", null, h("strong", null, trouble?.title ?? misfits), trouble && h("p", null, trouble.message)),
    !trouble && which,
    !flow.shown && h("button", { class: "button", onclick: () => flow.follow() }, "Try again"),
    iconButton("close", "Dismiss", () => note.remove()),
  );
  if (!trouble) void addAdvice(note, page);
  return note;
}

/** Names the nearest sizes that work. @param {HTMLElement} note @param {ModelPage} page */
async function addAdvice(note, page) {
  const { advice } = await cachedQuery(page, "usage").catch(() => ({}));
  if (advice) note.querySelector("strong")?.after(h("p", null, advice));
}
