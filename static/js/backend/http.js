/** The back end that sends its requests to a server. */

import { BackendError } from "viewer/backend/interface";
import { ask, download, receive, request } from "viewer/backend/request";
import { untilStill } from "viewer/canvas/stillness";
import { may } from "viewer/shell/capabilities";

/** @import { Backend, Edit, Sizes, Task } from "viewer/backend/interface" */

/**
 * The request for a Scene that the page sends before its modules have loaded.
 * @typedef {{body: string, response: Promise<Response | null>}} Sent
 * @typedef {Sent | Promise<Sent | undefined>} EarlyRequest
 */

const POLL_MS = 150;

/** @param {string} url */
const fetchScript = (url) =>
  receive(fetch(url), async (response) => ({
    file: await response.blob(),
    lacksData: response.headers.has("Viewer-Missing-Data"),
  }));

/** @param {Sizes} sizes */
const sizeFields = ({ dims, shapes, inputValues }) => [
  ...dims.map((dim) => ["dim", dim]),
  ...shapes.map((shape) => ["shape", shape]),
  ...inputValues.map((value) => ["input_value", value]),
];

/** @param {Sizes} sizes */
const sizesQuery = (sizes) => String(new URLSearchParams([["refined", "1"], ...sizeFields(sizes)]));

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
  const original = `api/models/${modelId}`;
  /** The URL of what the page shows: the original, or a draft of it. */
  let model = original;
  /** @type {Edit[]} */
  let drafted = [];
  let sized = "";
  /** @param {string} path @param {Record<string, unknown>} [fields] */
  function withSizes(path, fields = {}) {
    const query = [String(paramsOf(fields)), sized].filter(Boolean).join("&");
    return `${model}/${path}${query && `?${query}`}`;
  }
  /**
   * Returns the URL of the model or run that holds a tensor. A run's keys are `r:RUN:SIDE:VALUE`.
   * @param {Record<string, unknown>} query
   */
  const holder = ({ key }) =>
    /^r:\w+:/.test(`${key}`) ? `${original}/runs/${`${key}`.split(":")[1]}` : model;
  return {
    async scene(view, reveal) {
      const early = firstScene;
      firstScene = undefined;
      const body = JSON.stringify({ view, reveal });
      const sent = await early;
      return ask(withSizes("scene"), posting(body), sent?.body === body ? sent.response : undefined);
    },
    image: (view, format, options, marks) =>
      download(withSizes(`image.${format}`, options), posting(JSON.stringify({ view, ...marks }))),
    tensor: may.weights ? (query) => ask(`${holder(query)}/tensor?${paramsOf(query)}`) : undefined,
    tensorFile: may.weights ? (query) => `${holder(query)}/tensor.npy?${paramsOf(query)}` : undefined,
    standaloneHtml: (view, options) =>
      download(withSizes("page.html"), {
        method: "POST",
        body: paramsOf({ view: JSON.stringify(view), ...options }),
      }),
    script: may.weights ? () => fetchScript(`${model}/script`) : undefined,
    modelFile: (id) => `api/models/${id}/download`,
    cut: (cut) => request(`${original}/edits`, posting(JSON.stringify({ edits: [...drafted, cut] }))),
    drafts: {
      create: (edits) => ask(`${original}/drafts`, posting(JSON.stringify({ edits }))),
      use(draft) {
        model = draft ? `api/models/${draft.id}` : original;
        drafted = draft?.edits ?? [];
        if (draft) firstScene = undefined;
      },
      copy: (verify) => request(`${model}/copy`, posting(JSON.stringify({ verify }))),
    },
    compare: (old, next) => request("api/comparisons", posting(JSON.stringify({ old, new: next }))),
    runTask: (kind, task) => runTask(model, kind, task),
    taskResult: async (id) => (await ask(`${original}/tasks/${encodeURIComponent(id)}`)).result,
    readNodeData: (file, options, signal) =>
      request(`${model}/node-data?${paramsOf({ name: file.name, ...options })}`, {
        method: "POST",
        body: file,
        signal,
      }),
    decodeText: async (file) => (await ask(`${original}/decoded-text`, { method: "POST", body: file })).text,
    query: (name, params) => ask(withSizes(`answers/${name}`, params)),
    hasQuery: () => true,
    async index() {
      // The server builds the index only while it is asked, so it leaves the cores to a moving picture.
      for (const url = withSizes("index"); ; ) {
        await untilStill();
        const columns = await ask(url, { headers: { Prefer: "respond-async" } });
        if (columns) return columns;
      }
    },
    details: (key) => ask(withSizes("details", { key })),
    sharing: {
      remainingText: (kept) => ask(`${model}/remaining-text?${paramsOf(kept)}`),
      create: (asked) => request(`${model}/shares`, { method: "POST", body: JSON.stringify(asked) }),
    },
    shapeInference: {
      dynamicDims: () => ask(`${model}/sizable`),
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

/**
 * Starts a long job on the server, and polls it until it ends or is cancelled.
 * @param {string} model The model's URL. @param {string} kind @param {Task} task
 */
async function runTask(
  model,
  kind,
  { seed = "0", files = [], params = {}, iterations = {}, values = [], sizes, onProgress, signal },
) {
  const body = new FormData();
  // A browser escapes quotes and line ends in a field's name, but not "%".
  for (const { file, input } of files)
    body.append(input ? `input:${encodeURIComponent(input)}` : "file", file);
  const fields = sizeFields({ ...sizes, inputValues: [...sizes.inputValues, ...values] });
  const query = new URLSearchParams([["seed", seed], ...fields, ...Object.entries(params)]);
  for (const [loop, at] of Object.entries(iterations)) query.append("iteration", `${loop}=${at}`);
  for (const option of new Set(files.flatMap((each) => each.preprocess ?? [])))
    query.append("preprocess", option);
  for (const { file, isSaved } of files) if (isSaved) query.set("against", file.name);
  const { id } = await request(`${model}/${kind}?${query}`, {
    method: "POST",
    body: files.length ? body : undefined,
  });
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
    throw new BackendError("cancelled", "The task was cancelled.");
  } finally {
    removeEventListener("pagehide", cancel);
  }
}
