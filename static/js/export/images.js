/** Saves and copies the picture. The server draws it, so that it is the same as from `viewer export`. */

import { BackendError } from "viewer/backend/interface";
import { visibleArea } from "viewer/canvas/camera";
import { saveFile } from "viewer/export/save_file";
import { badgesShown } from "viewer/overlay/badges";
import { colouringShown } from "viewer/overlay/painted";
import { h, icon, iconButton } from "viewer/shell/dom";
import { messageOf, showError, showHint, showNotice } from "viewer/shell/notices";
import { selectedKeys } from "viewer/state/view_state";

/** @import { Choices } from "viewer/export/switches" */
/** @import { ModelPage } from "viewer/shell/model_page" */
/** @typedef {"png" | "svg" | "pdf" | "dot"} Format */

/** @param {ModelPage} page @param {Format} format @param {Choices} choices @param {number} [scale] */
export async function saveImage(page, format, choices, scale) {
  await working(page, choices, `Drawing the ${format.toUpperCase()}…`, saveAt, async () => {
    const file = await drawImage(page, format, choices, scale);
    const crumbs = page.stage.picture?.scene.crumbs ?? [];
    const parts = [
      page.model.name.replace(/\.onnx$/i, ""),
      ...crumbs
        .slice(1)
        .slice(-1)
        .map(({ title }) => title),
    ];
    const name = parts
      .join("-")
      .replace(/[^\p{L}\p{N}_.-]+/gu, "_")
      .slice(0, 120);
    saveFile(file, `${name}-${await digestOf(file)}.${format}`);
  });
}

/**
 * Returns six hex digits of the FNV-1a hash, which tell the images of different views apart.
 * The browser's own hashes need HTTPS. @param {Blob} file
 */
async function digestOf(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const hash = bytes.reduce((sum, byte) => Math.imul(sum ^ byte, 0x01000193), 0x811c9dc5);
  return (hash >>> 8).toString(16).padStart(6, "0");
}

/** @param {ModelPage} page @param {Choices} choices @param {number} scale */
const saveAt = (page, choices, scale) => saveImage(page, "png", choices, scale);

/** @param {ModelPage} page @param {Choices} choices @param {number} [scale] */
export async function copyImage(page, choices, scale) {
  await working(page, choices, "Drawing the PNG…", copyImage, async () => {
    // Safari allows the write only during the click, so it is given the promise.
    const drawn = drawImage(page, "png", choices, scale);
    const written = navigator.clipboard.write([new ClipboardItem({ "image/png": drawn })]);
    const isCopied = written.then(
      () => true,
      () => false,
    );
    await drawn;
    if (!(await isCopied)) throw new Error("The browser refused the clipboard. Save the PNG instead.");
    showHint("Copied the picture");
  });
}

/** @param {ModelPage} page @param {Format} format @param {Choices} choices @param {number} [scale] */
export async function drawImage(page, format, { onScreen, transparent, selection, aspect }, scale) {
  const { backend, stage } = page;
  if (!backend.image || !stage.picture) throw new Error("There is no picture yet.");
  /** @type {Record<string, string | number>} */
  const options = {
    theme: document.documentElement.dataset.theme ?? "light",
    transparent: Number(transparent),
  };
  if (aspect) options.aspect = aspect;
  if (onScreen) {
    options.zoom = stage.camera.zoom;
    const { x, y, w, h } = visibleArea(stage.camera, stage.size);
    options.area = [x, y, w, h].map((side) => side.toFixed(2)).join(",");
    options.scale = stage.camera.zoom * (format === "png" ? 2 : 1);
  }
  // DOT has no place for the figures and the legend, without which the colours would mislead.
  const colouring = format === "dot" ? undefined : await colouringOf(page);
  const marks = {
    colouring,
    badges: badgesOf(page),
    selection: selection ? selectedKeys(page.store.state) : [],
  };
  return backend.image(stage.picture.scene.view, format, scale ? { ...options, scale } : options, marks);
}

/**
 * Returns the badges of errors, and those that have a label, as Badges (see viewer/export/look.py).
 * @param {ModelPage} page
 */
function badgesOf(page) {
  page.stage.paintNow();
  /** @type {[number, import("viewer/overlay/badges").Badge[]][]} */
  const shown = [...badgesShown(page)];
  return shown.flatMap(([box, badges]) =>
    badges
      .filter(({ tone, label }) => label || tone === "error")
      .map(({ tone, label }) => ({ box, tone, label })),
  );
}

/**
 * Shows progress during an export, and offers alternatives if a PNG is too large.
 * @param {ModelPage} page @param {Choices} choices @param {string} text
 * @param {(page: ModelPage, choices: Choices, scale: number) => Promise<void>} retry
 * @param {() => Promise<void>} work
 */
async function working(page, choices, text, retry, work) {
  const progress = h("div", { class: "notice notice-hint" }, text);
  showNotice(progress);
  try {
    await work();
  } catch (error) {
    if (!(error instanceof BackendError && error.code === "image_too_large"))
      return showError("That could not be exported", error);
    const scale = Number(/scale to ([\d.]*\d)/.exec(error.message)?.[1]);
    /** @param {string} label @param {() => unknown} onclick */
    const offer = (label, onclick) => h("button", { class: "button", onclick }, label);
    const offers = h(
      "div",
      { class: "notice-offers" },
      offer("Save as SVG", () => saveImage(page, "svg", choices)),
      scale > 0 && offer(`PNG at scale ${scale}`, () => retry(page, choices, scale)),
    );
    /** @type {HTMLElement} */
    const notice = h(
      "div",
      { class: "notice notice-error", role: "alert" },
      icon("warning"),
      h(
        "div",
        { class: "notice-body" },
        h("strong", null, "Too large for a PNG"),
        h("p", null, messageOf(error)),
        offers,
      ),
      iconButton("close", "Dismiss", () => notice.remove()),
    );
    showNotice(notice);
  } finally {
    progress.remove();
  }
}

/**
 * Returns the colours for an image. A comparison always includes its change marks.
 * @param {ModelPage} page
 */
async function colouringOf(page) {
  if (!page.isComparison) return colouringShown(page);
  return (await import("viewer/compare/colouring")).changesColouring(page);
}
