/** Files and folders dropped anywhere on the page. */

import { h, icon } from "viewer/shell/dom";
import { showError } from "viewer/shell/notices";
import { missingFiles } from "viewer/upload/library";
import { chosenFrom, upload } from "viewer/upload/upload";

/** @import { ModelPage } from "viewer/shell/model_page" */
/** @import { Chosen } from "viewer/upload/library" */

/** How exporters name external data: model.onnx.data, model.onnx_data, model.onnx_data_1. */
const DATA_FILE = /[._]data(_\d+)?$/i;

/** @param {ModelPage} [page] Data files dropped without a model are added to its model. */
export function acceptDrops(page) {
  const isComparable = page?.can.compare;
  const invitation = isComparable ? "Drop to open or compare" : "Drop to open";
  const veil = h("div", { class: "drop-veil", hidden: true }, h("div", null, icon("upload"), invitation));
  document.body.append(veil);
  /** @param {DragEvent} event */
  const hasFiles = (event) => event.dataTransfer?.types.includes("Files");

  for (const type of /** @type {const} */ (["dragenter", "dragover"])) {
    addEventListener(type, (event) => {
      if (!hasFiles(event)) return;
      event.preventDefault();
      veil.hidden = false;
    });
  }
  // The drop area covers the window, so a drag that leaves it has left the page.
  veil.addEventListener("dragleave", () => {
    veil.hidden = true;
  });
  addEventListener("drop", async (event) => {
    veil.hidden = true;
    if (!event.dataTransfer || !hasFiles(event)) return;
    event.preventDefault();
    try {
      const files = await droppedFiles(event.dataTransfer);
      if (page && (await areDataFiles(page, files))) return await upload(files, page.model.id);
      if (page?.stage.picture) {
        const { takeInputFiles } = await import("viewer/run/inputs");
        // A file's name keeps its folder, which decides the sample that it belongs to.
        const dropped = files.map(({ file, path }) => (path === file.name ? file : new File([file], path)));
        if (await takeInputFiles(page, dropped)) return;
      }
      if (page?.can.profile && isComparable && files.length === 1 && !/\.toml$/i.test(files[0].path)) {
        const { takeNodeData } = await import("viewer/profile/dropped");
        if (await takeNodeData(page, files[0].file)) return;
      }
      if (page?.can.checkTarget && files.length === 1 && /\.toml$/i.test(files[0].path)) {
        const { takeTargetFile } = await import("viewer/target/file");
        await takeTargetFile(page, files[0].file);
      } else if (!isComparable || !page.stage.picture) await upload(files);
      else {
        const { offerToCompare } = await import("viewer/compare/choose");
        await upload(files, undefined, (added) => offerToCompare(page, added));
      }
    } catch (error) {
      showError("The browser could not read what was dropped", error);
    }
  });
}

/** @param {string} name */
const suffixOf = (name) => name.toLowerCase().split(".").at(-1);

/** Tells whether the files are data for the open model, and no new model. @param {ModelPage} page @param {Chosen[]} files */
async function areDataFiles(page, files) {
  if (!files.length) return false;
  if (files.every(({ path }) => DATA_FILE.test(path))) return true;
  const suffixes = ["onnx", suffixOf(page.model.name)];
  if (!page.stage.picture || files.some(({ path }) => suffixes.includes(suffixOf(path)))) return false;
  const missing = (await missingFiles(page.model.id)).map((location) => location.split(/[/\\]/).at(-1));
  return files.some(({ file }) => missing.includes(file.name));
}

/** @param {DataTransfer} transfer @returns {Promise<Chosen[]>} */
async function droppedFiles(transfer) {
  // The browser empties the transfer at the first await.
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (!entries.some((entry) => entry.isDirectory)) return chosenFrom(transfer.files);
  return (await Promise.all(entries.map(filesUnder))).flat();
}

/** @param {FileSystemEntry} entry @returns {Promise<Chosen[]>} */
async function filesUnder(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) =>
      /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject),
    );
    return [{ file, path: entry.fullPath.slice(1) }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const found = [];
  for (;;) {
    /** @type {FileSystemEntry[]} A folder is listed in batches, until an empty one. */
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return found.flat();
    found.push(...(await Promise.all(batch.filter(({ name }) => !name.startsWith(".")).map(filesUnder))));
  }
}
