/** The row of targets to choose from. */

import { h } from "viewer/shell/dom";
import { takeTargetFile } from "viewer/target/file";

/** @import { ModelPage } from "viewer/shell/model_page" */
/** @typedef {{runtimes: {name: string, title: string, installed: boolean}[], releases: string[], devices: {name: string, title: string}[]}} Choices */

const RELEASE = "onnxruntime==";

/** @param {ModelPage} page @param {Choices} choices */
export function targetChooser(page, { runtimes, releases, devices }) {
  const { store } = page;
  const choose = (/** @type {string} */ target) => store.push({ target, toml: "" });
  const buttons = runtimes.map(({ name, title, installed }) => {
    const hint = installed ? `Load the model in the installed ${title}` : `${title} is not installed`;
    const onclick = () => choose(store.state.target === name ? "" : name);
    return h("button", { class: "button", value: name, title: hint, onclick }, title);
  });
  const release = h(
    "select",
    { "aria-label": "A release of ONNX Runtime", onchange: (event) => choose(event.target.value) },
    h("option", { value: "" }, "Another release…"),
    releases.map((number) => h("option", { value: RELEASE + number }, `ONNX Runtime ${number}`)),
  );
  const device = h(
    "select",
    { "aria-label": "A device", onchange: (event) => choose(event.target.value) },
    h("option", { value: "" }, "A device…"),
    devices.map(({ name, title }) => h("option", { value: name }, title)),
  );
  const picker = h("input", { type: "file", accept: ".toml", hidden: true });
  picker.onchange = async () => {
    if (picker.files?.length) await takeTargetFile(page, picker.files[0]);
    picker.value = "";
  };
  const title = "A TOML file with an opset range and a list of operators. You can also drop it on the page";
  const file = h("button", { class: "button", title, onclick: () => picker.click() }, "Target file…");

  function follow() {
    const { target, toml } = store.state;
    for (const button of buttons) button.ariaPressed = String(button.value === target);
    for (const select of [release, device]) {
      select.value = target;
      if (select.selectedIndex < 0) select.value = "";
      select.classList.toggle("chosen", select.value !== "");
    }
    file.classList.toggle("chosen", toml !== "");
  }
  store.subscribe(follow);
  follow();
  const props = { class: "target-chooser", role: "group", "aria-label": "Target" };
  return h("div", props, h("strong", null, "Will it run on"), buttons, release, device, file, picker);
}
