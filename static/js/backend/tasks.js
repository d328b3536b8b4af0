/** Long jobs on the server: start one, follow it, cancel it. */

import { BackendError, request } from "viewer/backend/http";

/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * @typedef {{file: File, input: string}} InputFile With no input named, the server goes by the file.
 * @typedef {{seed?: string, files?: InputFile[], query?: Record<string, string>}} Inputs
 */

const POLL_MS = 150;

/**
 * Runs the model at the sizes being tried. Once `signal` aborts, it throws an error whose code is "cancelled".
 * @param {ModelPage} page
 * @param {string} route Under the model's, as "runs".
 * @param {Inputs} inputs
 * @param {(share: number, doing: string) => void} onProgress
 * @param {AbortSignal} signal
 * @returns {Promise<{id: string, result: any}>}
 */
export async function runTask(page, route, { seed = "0", files = [], query = {} }, onProgress, signal) {
  const model = `api/models/${page.model.id}`;
  const { dims, shapes } = page.store.state;
  const sizes = [...dims.map((dim) => ["dim", dim]), ...shapes.map((shape) => ["shape", shape])];
  const body = new FormData();
  // A browser escapes quotes and line ends in a field's name, but not "%".
  for (const { file, input } of files)
    body.append(input ? `input:${encodeURIComponent(input)}` : "file", file);
  const { id } = await request(
    `${model}/${route}?${new URLSearchParams([["seed", seed], ...sizes, ...Object.entries(query)])}`,
    {
      method: "POST",
      body: files.length ? body : undefined,
    },
  );
  const url = `${model}/tasks/${id}`;
  const cancel = () => request(url, { method: "DELETE", keepalive: true }).catch(() => {});
  addEventListener("pagehide", cancel);
  try {
    while (!signal.aborted) {
      const task = await request(url);
      if (task.state === "done") return { id, result: task.result };
      if (task.state === "stopped") throw new BackendError(task.error.code, task.error.message);
      onProgress(task.progress, task.doing);
      await new Promise((resume) => setTimeout(resume, POLL_MS));
    }
    await cancel();
    throw new BackendError("cancelled", "It was cancelled.");
  } finally {
    removeEventListener("pagehide", cancel);
  }
}
