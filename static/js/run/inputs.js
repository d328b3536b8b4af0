/** The seed and the input files that a page's runs and profiles share, and their controls. */

import { MEDIA, MEDIA_TYPES, preprocessControls, preprocessOf } from "viewer/run/preprocess";
import { rememberedRun, rememberRun } from "viewer/run/remembered";
import { looksLikeRows } from "viewer/run/rows_file";
import { h, iconButton } from "viewer/shell/dom";
import { counted } from "viewer/text/figures";

/** @import { InputFile } from "viewer/backend/interface" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @typedef {Readonly<{seed: string, files: InputFile[], values?: string[]}>} Chosen It is replaced at each change. */

const TABLE = /\.(csv|tsv|txt|xlsx?|ods)$/i;
const ARRAYS = /\.(npy|npz|pb)$/i;
const MOST_CHIPS = 4;
const VALUES_RULE =
  "Type short inputs, as in ids=101,2023,102 mask=1,1,1. " +
  "The last dynamic dim takes the elements, and the other dynamic dims are 1.";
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
    if (/\/(in|out)put_\d+\.pb$/.test(file.name)) return true;
    if (!TABLE.test(file.name)) return (isOpen ? ARRAYS : /\.(npy|npz)$/i).test(file.name);
    const inputs = (await page.backend.shapeInference?.dynamicDims())?.inputs ?? [];
    // With its zero bytes removed, UTF-16 is readable enough for this check.
    const head = (await file.slice(0, HEAD_BYTES).text()).replace(/[\0\ufffd]/g, "");
    return looksLikeRows(head, inputs, panel === "run" && !/\.txt$/i.test(file.name));
  }
  if (!page.can.run || !files.length) return false;
  const verdicts = await Promise.all(files.map(isInput));
  // A folder of samples may also hold labels or notes. A folder with a model is opened instead.
  const isAside = (/** @type {File} */ { name }) => /\/.*\.(csv|tsv|txt|json|md)$/i.test(name);
  if (!verdicts.some(Boolean) || !files.every((file, at) => verdicts[at] || isAside(file))) return false;
  add(page, files);
  if (!isOpen) page.store.push({ panel: "run" });
  return true;
}

/** @param {ModelPage} page @param {File[]} files */
function add(page, files) {
  const replaced = new Set(files.map(rootOf));
  const others = inputsOf(page).files.filter(({ file }) => !replaced.has(rootOf(file)));
  if (files.length) choose(page, { files: [...others, ...files.map((file) => ({ file, input: "" }))] });
}

/** Returns a file's top folder, or else its name. @param {File} file */
const rootOf = ({ name }) => name.replace(/\/.*/, "/");

/** Groups the files by their chip: a folder has one, and so have many single files. @param {InputFile[]} files */
function chipsOf(files) {
  const isLoose = (/** @type {InputFile} */ { file }) => !file.name.includes("/");
  const areMany = files.filter(isLoose).length > MOST_CHIPS;
  /** @type {Map<string, InputFile[]>} */
  const groups = new Map();
  for (const each of files) {
    const isMerged = areMany && isLoose(each) && !each.isSaved;
    const key = isMerged ? `/${each.input}/${each.file.name.split(".").at(-1)}` : rootOf(each.file);
    (groups.get(key) ?? groups.set(key, []).get(key))?.push(each);
  }
  return [...groups].map(([key, members]) => {
    const count = counted(members.length, "file");
    if (!key.startsWith("/")) return { members, title: key.endsWith("/") ? `${key} (${count})` : key };
    return { members, title: members[1] ? count : members[0].file.name };
  });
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
  const values = h("input", { spellcheck: "false", title: VALUES_RULE });
  values.oninput = () =>
    choose(page, { values: values.value.split(/[\s;]+(?=[^\s;,=]+\s*=)/).filter(Boolean) });
  const typed = h("label", { class: "run-seed run-typed", hidden: true }, "Values", values);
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

  /** @param {{title: string, members: InputFile[]}} chip */
  function chipOf({ title, members }) {
    const [first] = members;
    const mayBeSaved = !page.isComparison && !members[1] && /^[^/]*\.npz$/i.test(first.file.name);
    const saved = h("option", { value: "", selected: first.isSaved }, "values to compare with");
    const select = h(
      "select",
      { "aria-label": `The input that ${title} is for` },
      h(
        "option",
        { value: "" },
        TABLE.test(title) ? "by its columns" : members[1] ? "by name" : "by its name",
      ),
      names.map((name) => h("option", { value: name, selected: name === first.input }, name)),
      mayBeSaved && saved,
    );
    select.onchange = () => {
      const change = { input: select.value, isSaved: mayBeSaved && saved.selected };
      const at = [...list.querySelectorAll("select")].indexOf(select);
      choose(page, { files: listed.map((each) => (members.includes(each) ? { ...each, ...change } : each)) });
      list.querySelectorAll("select")[at]?.focus();
    };
    function remove() {
      choose(page, { files: listed.filter((other) => !members.includes(other)) });
      pick.focus();
    }
    const close = iconButton("close", `Remove ${title}`, remove);
    return h("span", { class: "run-file" }, h("code", null, title), select, close);
  }

  function show() {
    const inputs = inputsOf(page);
    if (seed.value.trim() !== inputs.seed) seed.value = inputs.seed;
    if (document.activeElement !== values) values.value = inputs.values?.join(" ") ?? "";
    listed = inputs.files;
    options.show(listed.map(({ file }) => file));
    list.replaceChildren(...chipsOf(listed).map(chipOf));
  }
  async function refresh() {
    const inputs = (await page.backend.shapeInference?.dynamicDims())?.inputs ?? [];
    names = inputs.map(({ name }) => name);
    const short = inputs.find((input) => !input.default && input.shape.split(",").length <= 2);
    typed.hidden = !short;
    values.placeholder = `${short?.name}=1,2,3`;
    show();
  }
  page.events.addEventListener("inputs", show);
  const label = h("label", { class: "run-seed" }, "Seed", seed);
  const fields = h("span", { class: "run-inputs" }, label, typed);
  return {
    element: h("span", { class: "run-inputs" }, fields, pick, picker, list, options.element),
    /** The seed and the typed values, which a tab may move elsewhere. */
    fields,
    refresh,
  };
}
