/** The dialog that wraps the picture for a slide or a paper, with a preview. */

import { copyImage, drawImage, saveImage } from "viewer/export/images";
import { SWITCHES } from "viewer/export/switches";
import { h, iconButton } from "viewer/shell/dom";
import { messageOf } from "viewer/shell/notices";

/** @import { Choices } from "viewer/export/switches" */
/** @import { ModelPage } from "viewer/shell/model_page" */

const ASPECTS = ["16:9", "4:3", "1:1", "3:4", "3:1"];
const FORMATS = /** @type {const} */ (["pdf", "svg", "png"]);

/** @param {ModelPage} page @param {Choices} choices The menu's switches, which this dialog shares. */
export async function openFigureDialog(page, choices) {
  await page.addStyle("figure");
  let aspect = ASPECTS[0];
  let latest = 0;
  const chosen = () => ({ ...choices, onScreen: false, aspect });
  const image = h("img", { alt: "Preview of the figure", hidden: true });
  const status = h("small", { role: "status" });
  const preview = h("div", { class: "figure-preview" }, image);

  async function show() {
    const turn = ++latest;
    preview.ariaBusy = "true";
    status.textContent = "Drawing…";
    try {
      const drawn = await drawImage(page, "svg", chosen());
      if (turn !== latest || !dialog.open) return;
      URL.revokeObjectURL(image.src);
      image.src = URL.createObjectURL(drawn);
      await image.decode();
      image.hidden = false;
      const sides = [image.naturalWidth, image.naturalHeight];
      status.textContent = sides.map((side) => side.toLocaleString("en")).join(" × ");
    } catch (error) {
      if (turn !== latest) return;
      image.hidden = true;
      status.textContent = messageOf(error);
    }
    if (turn === latest) preview.ariaBusy = "false";
  }

  const shapes = ASPECTS.map((shape) => {
    function onchange() {
      aspect = shape;
      show();
    }
    const input = h("input", { type: "radio", name: "aspect", checked: shape === aspect, onchange });
    return h("label", null, input, shape);
  });
  const switches = SWITCHES.filter(({ name, applies }) => name !== "onScreen" && applies(page)).map(
    ({ name, label }) => {
      function onchange() {
        choices[name] = !choices[name];
        show();
      }
      return h("label", null, h("input", { type: "checkbox", checked: choices[name], onchange }), label);
    },
  );

  /** @param {string} label @param {() => unknown} run */
  function action(label, run, isPrimary = false) {
    function onclick() {
      // Progress and errors are notices, which a modal dialog would cover.
      dialog.close();
      run();
    }
    return h("button", { class: isPrimary ? "button primary" : "button", onclick }, label);
  }

  function onclose() {
    URL.revokeObjectURL(image.src);
    dialog.remove();
  }

  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { id: "figure-dialog", "aria-label": "Figure", onclose },
    h(
      "header",
      null,
      h("h1", null, "Figure for a slide or a paper"),
      iconButton("close", "Close", () => dialog.close()),
    ),
    h(
      "div",
      { class: "figure-choices" },
      h("div", { role: "radiogroup", "aria-label": "Aspect ratio" }, shapes),
      switches,
    ),
    preview,
    h(
      "footer",
      null,
      status,
      Boolean(navigator.clipboard?.write) && action("Copy as PNG", () => copyImage(page, chosen())),
      FORMATS.map((format) =>
        action(`Save ${format.toUpperCase()}`, () => saveImage(page, format, chosen()), format === "png"),
      ),
    ),
  );
  dialog.addEventListener("keydown", (event) => event.stopPropagation());
  document.body.append(dialog);
  dialog.showModal();
  dialog.querySelector("input")?.focus();
  await show();
}
