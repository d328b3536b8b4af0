/** The start page: a place to drop a model, the available models, and the samples. */

import { addressField } from "viewer/address/field";
import { signOutButton } from "viewer/auth/sign_out";
import { linkList, listLinks } from "viewer/share/links";
import { byId, h, icon } from "viewer/shell/dom";
import { setPageState, showError } from "viewer/shell/notices";
import { modelLists } from "viewer/start/model_lists";
import { sketch } from "viewer/start/sketch";
import { addSample, listModels } from "viewer/upload/library";
import { leaveFor, pickModel, settle } from "viewer/upload/upload";

/** @import { Sample } from "viewer/upload/library" */

/**
 * @param {HTMLElement} element @param {{message: string} | null} error Why the model in the URL is not shown.
 */
export async function showStartPage(element, error) {
  const lists = h("div", { class: "start-lists" });
  element.append(h("div", { class: "start-column" }, dropZone(), lists));
  if (Reflect.get(window, "boot").signed_in) byId("actions").prepend(signOutButton());

  async function refresh() {
    try {
      const [{ models, samples }, { shares }] = await Promise.all([listModels(), listLinks()]);
      lists.replaceChildren(...modelLists(models, refresh), linkList(shares, refresh), sampleCards(samples));
      return true;
    } catch (failure) {
      showError("The list of models could not be loaded", failure);
      return false;
    }
  }
  addEventListener("pageshow", (event) => event.persisted && refresh());
  addEventListener("modelsadded", refresh);
  if (error) showError("That model could not be opened", error.message);
  settle(!(await refresh()) || error !== null);
}

function dropZone() {
  return h(
    "section",
    { class: "drop-zone" },
    h(
      "div",
      null,
      h("h1", null, "Look inside an ONNX model"),
      h(
        "p",
        null,
        "Drop a model anywhere on this page, with its data files or as a folder. ORT, OpenVINO and TFLite files open too.",
      ),
      h(
        "div",
        { class: "drop-buttons" },
        h("button", { class: "button primary", onclick: () => pickModel() }, icon("file"), "Choose files"),
        h(
          "button",
          { class: "button", onclick: () => pickModel({ folder: true }) },
          icon("folder"),
          "Choose a folder",
        ),
      ),
      Reflect.get(window, "boot").takes_addresses && addressField(),
      h(
        "p",
        { class: "drop-tip" },
        "A large model opens fastest in place: ",
        h("code", null, "viewer model.onnx"),
      ),
    ),
    sketch(),
  );
}

/** @param {Sample[]} samples */
function sampleCards(samples) {
  const cards = samples.map((sample) =>
    h(
      "button",
      { class: "sample", "data-sample": sample.name, onclick: () => openSample(sample) },
      h("strong", null, sample.title, icon("arrow-right")),
      h("span", null, sample.description),
    ),
  );
  return h("section", null, h("h2", null, "Samples"), h("div", { class: "samples" }, cards));
}

/** @param {Sample} sample */
async function openSample({ name, title }) {
  setPageState("loading");
  try {
    leaveFor((await addSample(name)).url);
  } catch (error) {
    settle(true);
    showError(`${title} could not be opened`, error);
  }
}
