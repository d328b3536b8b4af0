/** Distinguishes a dropped profile or table from a dropped model, which can also be JSON. */

import { BackendError } from "viewer/backend/interface";
import { showError } from "viewer/shell/notices";

/** @import { ModelPage } from "viewer/shell/model_page" */

const HEAD_BYTES = 1 << 16;
/** Matches the JSON fields of an ONNX model, graph, tensor or sequence. */
const ONNX_FIELD =
  /"(ir_?version|opset_?import|producer_?name|data_?type|elem_?type)"\s*:|"graph"\s*:\s*\{|"(node|initializer|dims)"\s*:\s*\[\s*(\{|"?\d)/i;

/**
 * Opens a file in the Profile tab if it is a profile or a table, and returns whether it did.
 * @param {ModelPage} page @param {File} file
 */
export async function takeNodeData(page, file) {
  const kind = await kindOf(file);
  if (kind === "other") return false;
  if (kind === "text" && !(await namesNodes(page, file))) {
    showError(
      `${file.name} is not a model, a profile or a table of this model's nodes`,
      "To use the settings of an export, drop its folder, with the model and its JSON files.",
    );
    return true;
  }
  const { profileStoreOf } = await import("viewer/profile/store");
  page.store.push({ panel: "profile" });
  profileStoreOf(page).read({ file });
  return true;
}

/** @param {ModelPage} page @param {File} file */
async function namesNodes(page, file) {
  try {
    await page.backend.readNodeData?.(file, { column: "", decimal: "" }, new AbortController().signal);
  } catch (error) {
    return !(error instanceof BackendError && error.code === "unreadable");
  }
  return true;
}

/** @param {File} file @returns {Promise<"table" | "text" | "other">} "text" may be a table, or unrelated. */
async function kindOf(file) {
  // With its zero bytes removed, UTF-16 is readable enough for this check. The server decodes the file
  // properly.
  const head = (await file.slice(0, HEAD_BYTES).text()).replace(/[\0\ufffd]/g, "").trimStart();
  if (/\.(csv|tsv|xlsx?|ods)$/i.test(file.name) || /^[[{].*"cat"\s*:/s.test(head)) return "table";
  if (/^[[{]/.test(head)) return head[0] === "{" && ONNX_FIELD.test(head) ? "other" : "text";
  // A spreadsheet's "Unicode text" has a tab between the cells of a row.
  return /\.txt$/i.test(file.name) && /\S\t+\S/.test(head) && !/\{\s*$/m.test(head) ? "text" : "other";
}
