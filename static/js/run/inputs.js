/** The seed and the input files that a page's runs and profiles share, and their controls. */

import { MEDIA, MEDIA_TYPES, preprocessControls, preprocessOf } from "viewer/run/preprocess";
import { rememberedRun, rememberRun } from "viewer/run/remembered";
import { looksLikeRows } from "viewer/run/rows_file";
import { h, iconButton } from "viewer/shell/dom";

/** @import { InputFile } from "viewer/backend/interface" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @typedef {Readonly<{seed: string, files: InputFile[]}>} Chosen It is replaced at each change. */

const TABLE = /\.(csv|tsv|txt|xlsx?|ods)$/i;
const HEAD_BYTES = 1 << 16;

/** @type {WeakMap<ModelPage, Chosen>} */
const chosen = new WeakMap();

/** @param {ModelPage} page */
export function inputsOf(page) {
  const found = chosen.get(page) ?? { seed: rememberedRun(page)?.seed ?? "0", files: [] };
  chosen.set(page, found);
  return found;
}

/** Changes the inputs, and fires "inputs" on the page. @param {ModelPage} page @param {Partial<Chosen>} change */
function choose(page, change) {
  const next = { ...inputsOf(page), ...change };
  if (change.files)
    next.files = change.files.map((each) => ({ ...each, preprocess: preprocessOf(page, each.file) }));
  chosen.set(page, next);
  rememberRun(page, null);
  page.events.dispatchEvent(new Event("inputs"));
}

/**
 * Uses dropped files as inputs, or returns false. A .pb file can also be a model, so it counts only while the
 * Run or Profile tab is open.
 * @param {ModelPage} page @param {File[]} files
 */
export async function takeInputFiles(page, files) {
  const { panel } = page.store.state;
  const isOpen = panel === "run" || panel === "profile";
  /** @param {File} file */
  async function isInput(file) {
    if (MEDIA.test(file.name)) return true;
    if (!TABLE.test(file.name)) return (isOpen ? /\.(npy|npz|pb)$/i : /\.(npy|npz)$/i).test(file.name);
    const inputs = (await page.backend.shapeInference?.dynamicDims())?.inputs ?? [];
    // With its zero bytes removed, UTF-16 is readable enough for this check.
    const head = (await file.slice(0, HEAD_BYTES).text()).replace(/[\0\ufffd]/g, "");
    return looksLikeRows(head, inputs, panel === "run" && !/\.txt$/i.test(file.name));
  }
  if (!page.can.run || !files.length || !(await Promise.all(files.map(isInput))).every(Boolean)) return false;
  add(page, files);
  if (!isOpen) page.store.push({ panel: "run" });
  return true;
}

/** @param {ModelPage} page @param {File[]} files */
function add(page, files) {
  const others = inputsOf(page).files.filter(({ file }) => !files.some(({ name }) => name === file.name));
  if (files.length) choose(page, { files: [...others, ...files.map((file) => ({ file, input: "" }))] });
}

/** Builds the controls. Call `refresh` when the model may have changed. @param {ModelPage} page */
export function inputControls(page) {
  /** @type {string[]} */
  let names = [];
  /** @type {InputFile[]} The files that have a chip. */
  let listed = [];
  const seed = h("input", {
    inputmode: "numeric",
    value: inputsOf(page).seed,
    pattern: "\\s*[0-9]{0,18}\\s*",
  });
  seed.title = "A whole number from 0";
  seed.oninput = () => choose(page, { seed: seed.value.trim() });
  const picker = h("input", {
    type: "file",
    accept: `.npy,.npz,.pb,.csv,.tsv,.txt,${MEDIA_TYPES}`,
    multiple: true,
    hidden: true,
  });
  picker.onchange = () => {
    add(page, [...(picker.files ?? [])]);
    picker.value = "";
  };
  const title =
    "Pick or drop .npy, .npz, tensor .pb, CSV, image or WAV files. Run and Profile use the same inputs.";
  const pick = h(
    "button",
    { class: "button", type: "button", title, onclick: () => picker.click() },
    "Add input files",
  );
  const list = h("span", { class: "run-files" });
  const options = preprocessControls(page, () => choose(page, { files: listed }));

  /** @param {InputFile} each */
  function chipOf(each) {
    const select = h(
      "select",
      { "aria-label": `The input that ${each.file.name} is for` },
      h("option", { value: "" }, TABLE.test(each.file.name) ? "by its columns" : "by its name"),
      names.map((name) => h("option", { value: name, selected: name === each.input }, name)),
    );
    select.onchange = () => {
      const changed = { ...each, input: select.value };
      const at = listed.indexOf(each);
      choose(page, { files: listed.with(at, changed) });
      list.querySelectorAll("select")[at].focus();
    };
    function remove() {
      choose(page, { files: listed.filter((other) => other !== each) });
      pick.focus();
    }
    const close = iconButton("close", `Remove ${each.file.name}`, remove);
    return h("span", { class: "run-file" }, h("code", null, each.file.name), select, close);
  }

  function show() {
    const inputs = inputsOf(page);
    if (seed.value.trim() !== inputs.seed) seed.value = inputs.seed;
    listed = inputs.files;
    options.show(listed.map(({ file }) => file));
    list.replaceChildren(...listed.map(chipOf));
  }
  async function refresh() {
    names = (await page.backend.shapeInference?.dynamicDims())?.inputs.map(({ name }) => name) ?? [];
    show();
  }
  page.events.addEventListener("inputs", show);
  const label = h("label", { class: "run-seed" }, "Seed", seed);
  return { element: h("span", { class: "run-inputs" }, label, pick, picker, list, options.element), refresh };
}
