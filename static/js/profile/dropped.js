/** Distinguishes a dropped profile or table from a dropped model, which can also be JSON. */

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
  if (!(await isNodeData(file))) return false;
  const { profileStoreOf } = await import("viewer/profile/store");
  page.store.push({ panel: "profile" });
  profileStoreOf(page).read({ file });
  return true;
}

/** @param {File} file */
async function isNodeData(file) {
  // With its zero bytes removed, UTF-16 is readable enough for this check. The server decodes the file
  // properly.
  const head = (await file.slice(0, HEAD_BYTES).text()).replace(/[\0\ufffd]/g, "").trimStart();
  if (/\.(csv|tsv|xlsx?|ods)$/i.test(file.name) || head.startsWith("[")) return true;
  if (head.startsWith("{")) return !ONNX_FIELD.test(head);
  // A spreadsheet's "Unicode text" has a tab between the cells of a row.
  return /\.txt$/i.test(file.name) && /\S\t+\S/.test(head) && !/\{\s*$/m.test(head);
}
