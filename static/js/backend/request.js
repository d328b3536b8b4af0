/** Sends HTTP requests, and turns their failures into errors for the user. URLs are relative to the page's base. */

import { isProxyError, reconnect } from "viewer/backend/connection";
import { BackendError } from "viewer/backend/interface";

/**
 * The JSON of an answer; throws the error that it reports.
 * @param {number} status
 * @param {string} text
 */
export function readAnswer(status, text) {
  let body = null;
  try {
    body = JSON.parse(text);
  } catch {
    // An empty answer, or a proxy's own error page.
  }
  if (status < 400) return body;
  const fallback = `The server answered with status ${status}. Its terminal may say why.`;
  throw new BackendError(body?.error?.code ?? "http", body?.error?.message ?? fallback);
}

/** The failures that a new worker process may not have. */
const TRANSIENT = ["worker_died", "closed"];
const GONE = ["no_such_model", "not_shared"];

/**
 * @template T
 * @param {Promise<Response | null>} sent
 * @param {(response: Response) => Promise<T>} read For an answer that is no error.
 * @returns {Promise<T>}
 */
export async function receive(sent, read) {
  try {
    const response = await sent;
    if (response?.ok) return await read(response);
    if (response && !isProxyError(response)) return readAnswer(response.status, await response.text());
  } catch (error) {
    if (error instanceof BackendError) throw error;
  }
  throw unreachable();
}

/** The error for a request without an answer. The page then looks out for the server. */
export function unreachable() {
  reconnect();
  return new BackendError("unreachable", "The server did not answer. Try again once it is running.");
}

/** @param {Response} response */
const jsonOf = async (response) => readAnswer(response.status, await response.text());

/** Sent once, so it may change something. @param {string} url @param {RequestInit} [options] */
export const request = (url, options) => receive(fetch(url, options), jsonOf);

/** @param {string} url @param {RequestInit} [options] */
export const download = (url, options) => receive(fetch(url, options), (response) => response.blob());

/**
 * For a request that changes nothing. It waits out a server that has gone, and gets one more try after a mishap.
 * @param {string} url @param {RequestInit} [options] @param {Promise<Response | null>} [sent] Its first try.
 */
export async function ask(url, options, sent) {
  for (let failures = 0; ; sent = undefined) {
    try {
      return await receive(sent ?? fetch(url, options), jsonOf);
    } catch (error) {
      const { code } = /** @type {BackendError} */ (error);
      if (code === "unreachable" && (await reconnect())) continue;
      if (GONE.includes(code)) dispatchEvent(new CustomEvent("modelgone", { detail: error }));
      if (failures++ || !(code === "unreachable" || TRANSIENT.includes(code))) throw error;
    }
  }
}
