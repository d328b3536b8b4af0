/** The server's list of models, and the ways to add to it. */

import { ask, readAnswer, request, unreachable } from "viewer/backend/request";

/**
 * @typedef {object} Listed
 * @property {string} id
 * @property {string} url
 * @property {string} name
 * @property {string} folder
 * @property {number | null} size
 * @property {"file" | "address" | "upload" | "sample" | "comparison"} kind
 * @property {boolean} served Named on the server's command line.
 * @property {number | null} opened_at
 *
 * @typedef {import("viewer/share/types").Link & {certain: boolean}} UploadLink
 * @typedef {{id: string, url: string, name: string, models?: Listed[], unreadable?: string[]}} Added
 * @typedef {{name: string, title: string, description: string}} Sample
 * @typedef {{file: File, path: string}} Chosen A file with its path inside what was dropped or picked.
 */

/** @returns {Promise<{models: Listed[], samples: Sample[]}>} */
export const listModels = () => ask("api/models");

/** @param {string} id @returns {Promise<{models: Listed[]}>} */
export const relatedModels = (id) => ask(`api/models/${id}/related`);

/** @param {string} id @returns {Promise<string[]>} The locations of the data files that the model lacks. */
export const missingFiles = async (id) => (await ask(`api/models/${id}/files`)).missing_files;

const IDS_IN_A_REQUEST = 100;

/** @param {string[]} ids @returns {Promise<Record<string, number>>} The bytes of each model and its data files. */
export async function sizesWithData(ids) {
  const sizes = {};
  for (let start = 0; start < ids.length; start += IDS_IN_A_REQUEST) {
    const some = ids.slice(start, start + IDS_IN_A_REQUEST);
    Object.assign(sizes, (await ask(`api/sizes?id=${some.join("&id=")}`)).sizes);
  }
  return sizes;
}

/**
 * Lists the active share links of an upload.
 * @param {string} id @returns {Promise<{shares: UploadLink[]}>}
 */
export const linksOf = (id) => ask(`api/models/${id}/shares`);

/** @param {string} id @param {string[]} kept The secrets of the share links that are not to be revoked. */
export const removeModel = (id, kept) =>
  request(`api/models/${id}?keep_links=${kept.join(",") || "none"}`, { method: "DELETE" });

/** @param {string} name @returns {Promise<{url: string}>} */
export const addSample = (name) => request(`api/samples/${encodeURIComponent(name)}`, { method: "POST" });

/**
 * Sends a new model, or data files for the one with this id. Unlike fetch, XMLHttpRequest reports progress.
 * @param {Chosen[]} files
 * @param {{modelId?: string, signal: AbortSignal, progress: (sent: number, total: number) => void}} options
 * @returns {Promise<Added>}
 */
export async function sendFiles(files, { modelId, signal, progress }) {
  const form = new FormData();
  for (const { file, path } of files) form.append("file", file, path);
  const sending = new XMLHttpRequest();
  sending.open("POST", modelId ? `api/models/${modelId}/files` : "api/models?reuse");
  sending.upload.onprogress = (event) => progress(event.loaded, event.total);
  signal.addEventListener("abort", () => sending.abort());
  await new Promise((resolve) => {
    sending.onloadend = resolve;
    sending.send(form);
  });
  if (!sending.status) throw unreachable();
  return readAnswer(sending.status, sending.responseText);
}
