/** The backend that asks a server. URLs are relative to the page's base. */

import { isProxysExcuse, reconnect } from "viewer/backend/connection";
import { may } from "viewer/shell/may";

/** @import { Scene, View } from "viewer/canvas/scene" */

/**
 * All that the page reads about the open model comes through this.
 * @typedef {object} Backend
 * @property {(question: import("viewer/tensor/types").Question) => Promise<any>} [tensor]
 * @property {(question: import("viewer/tensor/types").Question) => string} [tensorFile] The URL of its .npy.
 * @property {(view: View, reveal?: string) => Promise<Scene>} scene
 * @property {(key: string) => Promise<any>} details
 * @property {(topic: string, params?: Record<string, unknown>) => Promise<any>} answer For the tried sizes.
 * @property {() => Promise<import("viewer/find/model_index").Columns>} index
 * @property {(view: View, format: string, options: Record<string, unknown>, colouring?: unknown) => Promise<Blob>} [image]
 * @property {(view: View, options: {fragment: string, weights: boolean, traces?: boolean, note?: string}) => Promise<Blob>} [oneFile]
 * @property {() => Promise<{file: Blob, lacksData: boolean}>} [script] Python, or a zip of it and the weights.
 * @property {boolean} [isEmbedded] It has only Scenes laid out in advance, and answers with the nearest.
 * @property {(key: string) => Promise<void>} [saveTensor] Downloads it, where it cannot be viewed.
 * @property {import("viewer/share/types").Sharing} [sharing]
 * @property {Refiner} [refiner]
 * @property {(id: string) => void} [useRun] Later pictures have this run's shapes, until the sizes change. Empty: none.
 * @property {() => Promise<{revision: string, problem: string, gone: boolean} | null>} [revision] Null if the files cannot change.
 */

/**
 * @typedef {{dims: readonly string[], shapes: readonly string[]}} Sizes As "batch=1" and "image=1x3x224x224".
 * @typedef {{symbols: {name: string}[], inputs: {name: string, shape: string, default: boolean}[]}} Sizable
 *
 * @typedef {object} Refiner
 * @property {() => Promise<Sizable>} sizable
 * @property {(sizes: Sizes) => Promise<{failures: number}>} refine Resolves once the shapes for these are at hand.
 * @property {(sizes: Sizes | null) => void} use Sets the shapes of later answers. Null: whichever need no wait.
 */

/**
 * The request for a Scene that the page makes before its modules have loaded.
 * @typedef {{body: string, response: Promise<Response | null>}} Sent
 * @typedef {Sent | Promise<Sent | undefined>} EarlyRequest
 */

/** A failure whose message is written for the user. */
export class BackendError extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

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
const PASSING = ["worker_died", "closed"];
const GONE = ["no_such_model", "not_shared"];

/**
 * @template T
 * @param {Promise<Response | null>} sent
 * @param {(response: Response) => Promise<T>} read For an answer that is no error.
 * @returns {Promise<T>}
 */
async function receive(sent, read) {
  try {
    const response = await sent;
    if (response?.ok) return await read(response);
    if (response && !isProxysExcuse(response)) return readAnswer(response.status, await response.text());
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
const download = (url, options) => receive(fetch(url, options), (response) => response.blob());

/**
 * For a request that changes nothing. It waits out a server that has gone, and gets one more try after a mishap.
 * @param {string} url @param {RequestInit} [options] @param {Promise<Response | null>} [sent] Its first try.
 */
export async function ask(url, options, sent) {
  for (let mishaps = 0; ; sent = undefined) {
    try {
      return await receive(sent ?? fetch(url, options), jsonOf);
    } catch (error) {
      const { code } = /** @type {BackendError} */ (error);
      if (code === "unreachable" && (await reconnect())) continue;
      if (GONE.includes(code)) dispatchEvent(new CustomEvent("modelgone", { detail: error }));
      if (mishaps++ || !(code === "unreachable" || PASSING.includes(code))) throw error;
    }
  }
}

/** @param {string} url */
const fetchScript = (url) =>
  receive(fetch(url), async (response) => ({
    file: await response.blob(),
    lacksData: response.headers.has("Viewer-Missing-Data"),
  }));

/** @param {Sizes} sizes */
function sizesQuery({ dims, shapes }) {
  const settings = [...dims.map((dim) => ["dim", dim]), ...shapes.map((shape) => ["shape", shape])];
  return String(new URLSearchParams([["refined", "1"], ...settings]));
}

/** @param {Record<string, unknown>} fields */
const paramsOf = (fields) =>
  new URLSearchParams(Object.entries(fields).map(([name, value]) => [name, `${value}`]));

/** @param {string} body JSON. */
const posting = (body) => ({ method: "POST", headers: { "Content-Type": "application/json" }, body });

/**
 * @param {string} modelId
 * @param {EarlyRequest} [firstScene]
 * @returns {Backend}
 */
export function httpBackend(modelId, firstScene) {
  const model = `api/models/${modelId}`;
  let sized = "";
  /** @param {string} path @param {Record<string, unknown>} [fields] */
  function withSizes(path, fields = {}) {
    const query = [String(paramsOf(fields)), sized].filter(Boolean).join("&");
    return `${model}/${path}${query && `?${query}`}`;
  }
  /** The key of a run's value is `r:RUN:SIDE:VALUE`. @param {Record<string, unknown>} question */
  const holder = ({ key }) => model + (/^r:\w+:/.test(`${key}`) ? `/runs/${`${key}`.split(":")[1]}` : "");
  return {
    async scene(view, reveal) {
      const early = firstScene;
      firstScene = undefined;
      const body = JSON.stringify({ view, reveal });
      const sent = await early;
      return ask(withSizes("scene"), posting(body), sent?.body === body ? sent.response : undefined);
    },
    image: (view, format, options, colouring) =>
      download(withSizes(`image.${format}`, options), posting(JSON.stringify({ view, colouring }))),
    tensor: may.weights ? (question) => ask(`${holder(question)}/tensor?${paramsOf(question)}`) : undefined,
    tensorFile: may.weights
      ? (question) => `${holder(question)}/tensor.npy?${paramsOf(question)}`
      : undefined,
    oneFile: (view, options) => download(withSizes("page.html", { view: JSON.stringify(view), ...options })),
    script: may.weights ? () => fetchScript(`${model}/script`) : undefined,
    answer: (topic, params) => ask(withSizes(`answers/${topic}`, params)),
    index: () => ask(withSizes("index")),
    details: (key) => ask(withSizes("details", { key })),
    sharing: {
      remainingText: (kept) => ask(`${model}/remaining-text?${paramsOf(kept)}`),
      create: (asked) => request(`${model}/shares`, { method: "POST", body: JSON.stringify(asked) }),
    },
    refiner: {
      sizable: () => ask(`${model}/sizable`),
      refine: (sizes) => ask(`${model}/shapes?${sizesQuery(sizes)}`),
      use(sizes) {
        sized = sizes ? sizesQuery(sizes) : "";
      },
    },
    useRun(id) {
      const query = new URLSearchParams(sized);
      query.delete("run");
      if (id) query.set("run", id);
      sized = String(query);
    },
    revision: () => ask(`${model}/revision`),
  };
}
