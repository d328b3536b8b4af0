/**
 * Reads a TOML file that describes a target. The server decodes it, and its comments are kept out of the
 * link.
 */

import { showError } from "viewer/shell/notices";

/** @import { ModelPage } from "viewer/shell/model_page" */

const LARGEST_BYTES = 1 << 20;

/** @param {ModelPage} page @param {File} file */
export async function takeTargetFile(page, file) {
  try {
    if (file.size > LARGEST_BYTES) throw new Error(`${file.name} is too large to be a target.`);
    if (!page.backend.decodeText) return;
    // Comments are removed but their lines stay, so that an error names the right line.
    const toml = (await page.backend.decodeText(file)).replace(/^[ \t]*(#.*)?/gm, "");
    const { target } = await page.backend.query("target", { target: file.name, toml: toml || "\n" });
    page.store.push({ panel: "target", target: "", toml: target.toml });
  } catch (error) {
    showError(`${file.name} could not be used as a target file`, error);
  }
}
