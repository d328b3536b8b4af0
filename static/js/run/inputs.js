/** The seed and the input files of a page's runs, and their controls. */

import { may } from "viewer/shell/capabilities";
import { h, iconButton } from "viewer/shell/dom";

/** @import { InputFile } from "viewer/backend/interface" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @typedef {{seed: string, files: InputFile[], changed?: () => void}} Chosen */

/** @type {WeakMap<ModelPage, Chosen>} */
const chosen = new WeakMap();

/** @param {ModelPage} page */
export function inputsOf(page) {
  const found = chosen.get(page) ?? { seed: "0", files: [] };
  chosen.set(page, found);
  return found;
}

/**
 * Uses dropped files as inputs, or returns false. A .pb file can also be a model, so it counts only while the
 * Run tab is open.
 * @param {ModelPage} page @param {File[]} files
 */
export function takeInputFiles(page, files) {
  const kinds = page.store.state.panel === "run" ? /\.(npy|npz|pb)$/i : /\.(npy|npz)$/i;
  if (!may.manage || !files.length || !files.every(({ name }) => kinds.test(name))) return false;
  add(page, files);
  if (page.store.state.panel !== "run") page.store.push({ panel: "run" });
  return true;
}

/** @param {ModelPage} page @param {File[]} files */
function add(page, files) {
  const inputs = inputsOf(page);
  const others = inputs.files.filter(({ file }) => !files.some(({ name }) => name === file.name));
  inputs.files = [...others, ...files.map((file) => ({ file, input: "" }))];
  inputs.changed?.();
}

/** @param {ModelPage} page @param {() => string[]} names Returns the names of the model's inputs. */
export function inputControls(page, names) {
  const inputs = inputsOf(page);
  const seed = h("input", { inputmode: "numeric", value: inputs.seed, pattern: "\\s*[0-9]{0,18}\\s*" });
  seed.title = "A whole number from 0";
  seed.oninput = () => {
    inputs.seed = seed.value.trim();
  };
  const picker = h("input", { type: "file", accept: ".npy,.npz,.pb", multiple: true, hidden: true });
  picker.onchange = () => {
    add(page, [...(picker.files ?? [])]);
    picker.value = "";
  };
  const title = "Pick or drop .npy, .npz or tensor .pb files";
  const pick = h(
    "button",
    { class: "button", type: "button", title, onclick: () => picker.click() },
    "Add input files",
  );
  const list = h("span", { class: "run-files" });

  /** @param {InputFile} each */
  function chipOf(each) {
    const select = h(
      "select",
      { "aria-label": `The input that ${each.file.name} is for` },
      h("option", { value: "" }, "by its name"),
      names().map((name) => h("option", { value: name, selected: name === each.input }, name)),
    );
    select.onchange = () => {
      each.input = select.value;
    };
    function remove() {
      inputs.files = inputs.files.filter((other) => other !== each);
      show();
      pick.focus();
    }
    const close = iconButton("close", `Remove ${each.file.name}`, remove);
    return h("span", { class: "run-file" }, h("code", null, each.file.name), select, close);
  }

  const show = () => list.replaceChildren(...inputs.files.map(chipOf));
  inputs.changed = show;
  return { elements: [h("label", { class: "run-seed" }, "Seed", seed), pick, picker, list], show };
}
