/** Saves the Python script that rebuilds the model. */

import { saveFile } from "viewer/export/save_file";
import { showHint } from "viewer/shell/notices";

/** @param {import("viewer/shell/model_page").ModelPage} page */
export async function saveScript({ backend, model }) {
  showHint("Writing the script. A large model takes a minute.");
  const script = await backend.script?.();
  if (!script) return;
  const isZip = script.file.type === "application/zip";
  const stem = model.name.replace(/\.\w+$/, "").replace(/[^\p{L}\p{N}_.-]+/gu, "_");
  saveFile(script.file, `build_${stem}.${isZip ? "zip" : "py"}`);
  if (script.lacksData) showHint("Saved, without the weights whose data files are missing");
  else
    showHint(isZip ? "Saved. Unzip it and run: python build.py out.onnx" : "Saved. It needs onnx and numpy");
}
