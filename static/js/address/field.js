/** The start page's field for the address of a model or of a repository. */

import { cancelTransfer, pollTransfers, transferNotice } from "viewer/address/transfer";
import { request } from "viewer/backend/request";
import { h, icon } from "viewer/shell/dom";
import { setPageState, showError, showNotice } from "viewer/shell/notices";
import { missingFiles } from "viewer/upload/library";
import { leaveFor, settle } from "viewer/upload/upload";

/** @import { Listed } from "viewer/upload/library" */

const ADDRESS = /^(https?|hf):\/\/\S+$/i;

/** @type {AbortController | undefined} */
let current;

/** An address that is pasted anywhere on the page opens at once, unless it is pasted into other text. */
export function addressField() {
  /** @type {HTMLInputElement} */
  const input = h("input", {
    id: "address",
    type: "text",
    inputmode: "url",
    placeholder: "Or paste a URL or a Hugging Face address",
    "aria-label": "The address of a model or of a Hugging Face repository",
    autocomplete: "off",
    spellcheck: "false",
    onkeydown: (event) => event.key === "Enter" && input.value.trim() && openAddress(input.value.trim()),
  });
  addEventListener("paste", (event) => {
    const text = event.clipboardData?.getData("text").trim() ?? "";
    const replacesAll = input.selectionStart === 0 && input.selectionEnd === input.value.length;
    if (!ADDRESS.test(text) || document.querySelector("dialog[open]")) return;
    if (event.target === input && !replacesAll) return;
    event.preventDefault();
    input.value = text;
    openAddress(text);
  });
  return h("label", { class: "address-field" }, icon("link"), input);
}

/** Reads the model before leaving the page, so that a mistake can be corrected here. @param {string} address */
async function openAddress(address) {
  current?.abort();
  const control = new AbortController();
  const { signal } = control;
  current = control;
  const { element, show } = transferNotice("Opening the address", () => {
    control.abort();
    element.remove();
    settle(false);
  });
  showNotice(element);
  setPageState("loading");
  const read = new AbortController();
  try {
    const answer = await request("api/addresses", { method: "POST", body: JSON.stringify({ address }) });
    if (signal.aborted) return;
    if (answer.models) {
      element.remove();
      settle(false);
      return await chooseAmong(answer.models);
    }
    signal.addEventListener("abort", () => cancelTransfer(answer.id), { signal: read.signal });
    pollTransfers(answer.id, (transfer) => transfer && show(transfer), read.signal);
    await missingFiles(answer.id);
    if (!signal.aborted) leaveFor(answer.url, element);
  } catch (error) {
    if (signal.aborted) return;
    settle(true);
    showError("That address could not be opened", error);
  } finally {
    read.abort();
  }
}

/** @param {{address: string, path: string, size: number}[]} found */
async function chooseAmong(found) {
  const { chooseModel } = await import("viewer/upload/choose_dialog");
  /** @type {Listed[]} */
  const models = found.map(({ address, path, size }) => ({
    id: address,
    url: "./?start",
    name: path,
    folder: "",
    size,
    kind: "address",
    served: false,
    opened_at: null,
  }));
  const chosen = await chooseModel(
    models,
    [],
    "Sizes include data files. Only the graph is fetched at first.",
  );
  if (chosen) await openAddress(chosen.id);
}
