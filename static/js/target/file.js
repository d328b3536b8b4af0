/** A TOML file that describes a target. Its text goes to the server; its comments stay out of the link. */

import { showError } from "viewer/shell/notices";

/** @import { ModelPage } from "viewer/shell/model_page" */

const LARGEST_BYTES = 1 << 20;

/** @param {ModelPage} page @param {File} file */
export async function takeTargetFile(page, file) {
  try {
    if (file.size > LARGEST_BYTES) throw new Error(`${file.name} is too large to be a target.`);
    // Lines stay, so that an error names the right one.
    const toml = decoded(new Uint8Array(await file.arrayBuffer())).replace(/^[ \t]*(#.*)?/gm, "");
    const { target } = await page.backend.query("target", { target: file.name, toml: toml || "\n" });
    page.store.push({ panel: "target", target: "", toml: target.toml });
  } catch (error) {
    showError("That target file could not be used", error);
  }
}

/** TOML is UTF-8, but Windows tools save it in other ways too. @param {Uint8Array} bytes */
function decoded(bytes) {
  const encoding = { 255: "utf-16le", 254: "utf-16be" }[bytes[0]] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder("windows-1252").decode(bytes);
  }
}
