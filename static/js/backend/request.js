/** Sends HTTP requests, and turns their failures into errors for the user. URLs are relative to the page's base. */

import { isProxyError, reconnect } from "viewer/backend/connection";
import { BackendError } from "viewer/backend/interface";

const NOT_SHARED =
  "This view is no longer shared. Its link was revoked or has expired. Ask the sender for a new one.";

/**
 * Parses the JSON of a response, or throws the error that the response reports.
 * @param {number} status
 * @param {string} text
 */
export function readAnswer(status, text) {
  let body = null;
  try {
    body = JSON.parse(text);
  } catch {
    // The response is empty, or is a proxy's own error page.
  }
  if (status < 400) return body;
  // The server cannot tell a link that has ended from a stranger's guess, but the page of a link can.
  if (status === 401 && Reflect.get(globalThis, "boot")?.share)
    throw new BackendError("not_shared", NOT_SHARED);
  const fallback = `The server answered with status ${status}. Its terminal may say why.`;
  throw new BackendError(body?.error?.code ?? "http", body?.error?.message ?? fallback);
}

/** The errors that may go away with a new worker process. */
const TRANSIENT = ["worker_died", "closed"];
const GONE = ["no_such_model", "not_shared"];

/**
 * @template T
 * @param {Promise<Response | null>} sent
 * @param {(response: Response) => Promise<T>} read Reads a successful response.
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

/** Returns the error for a request that got no response, and starts to reconnect. */
export function unreachable() {
  reconnect();
  return new BackendError("unreachable", "The server did not answer. Try again once it is running.");
}

/** @param {Response} response */
const jsonOf = async (response) => readAnswer(response.status, await response.text());

/**
 * Sends a request exactly once. Use this for requests that change something.
 * @param {string} url @param {RequestInit} [options]
 */
export const request = (url, options) => receive(fetch(url, options), jsonOf);

/** @param {string} url @param {RequestInit} [options] */
export const download = (url, options) => receive(fetch(url, options), (response) => response.blob());

/**
 * Sends a request that changes nothing. It waits for an unreachable server, and retries once after a
 * transient error.
 * @param {string} url @param {RequestInit} [options] @param {Promise<Response | null>} [sent]
 *   The first attempt, if it was already sent.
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
