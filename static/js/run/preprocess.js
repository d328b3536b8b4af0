/** The options for reading images and WAV files. They appear only while such a file is among the inputs. */

import { h } from "viewer/shell/dom";

/** @import { ModelPage } from "viewer/shell/model_page" */

export const MEDIA_TYPES = ".png,.jpg,.jpeg,.bmp,.gif,.tif,.tiff,.webp,.wav";
export const MEDIA = new RegExp(`(${MEDIA_TYPES.replaceAll(",", "|").replaceAll(".", "\\.")})$`, "i");

/** @type {Record<string, Record<string, string | string[]>>} Each option's choices, or else an example. */
const OPTIONS = {
  image: {
    layout: ["nchw", "nhwc", "chw", "hwc"],
    size: "480x640",
    resize: ["stretch", "crop", "pad"],
    crop: "0.875",
    filter: ["nearest", "bilinear", "bicubic", "lanczos", "box", "hamming"],
    channels: ["rgb", "bgr", "grey", "rgba"],
    scale: "1/255",
    mean: "0.485,0.456,0.406",
    std: "0.229,0.224,0.225",
  },
  audio: { rate: "16000", scale: "32768", normalize: ["yes", "no"] },
};

/** @type {WeakMap<ModelPage, Record<string, string>>} */
const typed = new WeakMap();

/** @param {File} file */
const optionsFor = ({ name }) => (MEDIA.test(name) ? OPTIONS[/\.wav$/i.test(name) ? "audio" : "image"] : {});

/** Returns the `KEY=VALUE` options that are set for a file. @param {ModelPage} page @param {File} file */
export function preprocessOf(page, file) {
  const pairs = Object.entries(typed.get(page) ?? {});
  return pairs.filter(([key, value]) => value && key in optionsFor(file)).map((pair) => pair.join("="));
}

/** @param {ModelPage} page @param {() => void} onChange */
export function preprocessControls(page, onChange) {
  const fields = h("div");
  const hint = "Empty options come from the model and its configuration files. The result states each one.";
  const element = h(
    "details",
    { class: "run-preprocess", hidden: true },
    h("summary", { title: hint }, "Preprocessing"),
    fields,
  );

  /** @param {[string, string | string[]]} option */
  function fieldOf([key, offered]) {
    const field = Array.isArray(offered)
      ? h("select", null, ...["", ...offered].map((value) => h("option", { value }, value || "auto")))
      : h("input", { placeholder: "auto", title: `For example ${offered}`, spellcheck: "false" });
    field.name = key;
    field.oninput = () => {
      typed.set(page, { ...typed.get(page), [key]: field.value.trim() });
      onChange();
    };
    return h("label", null, key, field);
  }

  /** @param {File[]} files */
  function show(files) {
    const options = Object.assign({}, ...files.map(optionsFor));
    const keys = Object.keys(options).join();
    element.hidden = !keys;
    if (keys !== fields.dataset.keys) fields.replaceChildren(...Object.entries(options).map(fieldOf));
    fields.dataset.keys = keys;
    for (const field of /** @type {NodeListOf<HTMLInputElement>} */ (fields.querySelectorAll("[name]"))) {
      const value = typed.get(page)?.[field.name] ?? "";
      if (field.value.trim() !== value) field.value = value;
    }
  }
  return { element, show };
}
