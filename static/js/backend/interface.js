/** Defines what the page can ask about the open model. backend/http.js and standalone/backend.js implement it. */

/** @import { Scene, View } from "viewer/canvas/scene" */
/** @import { TensorQuery } from "viewer/tensor/types" */

/**
 * Every request about the open model goes through this interface. A back end leaves out the optional methods
 * that it cannot offer, and shell/capabilities.js then hides their controls.
 * @typedef {object} Backend
 * @property {(view: View, reveal?: string) => Promise<Scene>} scene
 * @property {(key: string) => Promise<any>} details
 * @property {() => Promise<import("viewer/find/model_index").Columns>} index
 * @property {(name: string, params?: Record<string, unknown>) => Promise<any>} query
 *   Runs the query with this name, for the current shape overrides.
 * @property {(name: string) => boolean} hasQuery
 * @property {boolean} [isPrecomputed] True if all results were computed in advance. `scene` then returns the
 *   nearest stored Scene, and `query` ignores its parameters.
 * @property {(query: TensorQuery) => Promise<any>} [tensor]
 * @property {(query: TensorQuery) => string} [tensorFile] Returns the URL of a tensor's .npy file.
 * @property {(key: string) => Promise<void>} [saveTensor] Downloads a tensor, where there is no tensor view.
 * @property {(view: View, format: string, options: Record<string, unknown>, marks?: Record<string, unknown>) => Promise<Blob>} [image]
 * @property {(view: View, options: {fragment: string, weights: boolean, traces?: boolean, note?: string}) => Promise<Blob>} [standaloneHtml]
 * @property {() => Promise<{file: Blob, lacksData: boolean}>} [script] Returns a Python script, or a zip of the script and the weights.
 * @property {(modelId: string) => string} [modelFile] Returns the URL of a stored model's file.
 * @property {(cut: Edit) => Promise<{url: string}>} [cut] Stores a part of what is shown as a model, and returns its URL.
 * @property {Drafts} [drafts]
 * @property {(oldId: string, newId: string) => Promise<{url: string}>} [compare]
 * @property {(kind: "runs" | "profiles" | "precision", task: Task) => Promise<{id: string, result: any}>} [runTask]
 *   Runs the model. When the task's signal aborts, this throws an error whose code is "cancelled".
 * @property {(id: string) => Promise<any>} [taskResult] Returns the result of a task that has ended.
 * @property {(file: File, options: {column: string, decimal: string}, signal: AbortSignal) => Promise<any>} [readNodeData]
 *   Matches a profile, or a table of values, to the model's nodes.
 * @property {(file: File) => Promise<string>} [decodeText] Returns a file's text, whatever its encoding.
 * @property {import("viewer/share/types").Sharing} [sharing]
 * @property {ShapeInference} [shapeInference]
 * @property {(id: string) => void} [useRun] Makes later Scenes show this run's shapes, until the sizes change. An empty id means no run.
 * @property {() => Promise<{revision: string, problem: string, gone: boolean} | null>} [revision] Returns null if the files cannot change.
 */

/**
 * @typedef {{dims: readonly string[], shapes: readonly string[], inputValues: readonly string[]}} Sizes Overrides, such as "batch=1", "image=1x3x224x224" and "sr=16000".
 * @typedef {{name: string, type: string, decides: "branch" | "shape" | ""}} SmallInput
 * @typedef {{symbols: {name: string}[], inputs: {name: string, shape: string, default: boolean}[], values: SmallInput[], cache: string[]}} DynamicDims
 *
 * @typedef {object} ShapeInference
 * @property {() => Promise<DynamicDims>} dynamicDims
 * @property {(sizes: Sizes) => Promise<{failures: number}>} refine Resolves when the shapes for these sizes have been inferred.
 * @property {(sizes: Sizes | null) => void} use Sets the sizes of later requests. With null, they get the shapes that are ready.
 */

/**
 * @typedef {{edit: string} & Record<string, unknown>} Edit One edit, as docs/http-api.md describes it.
 * @typedef {{file: File, input: string, isSaved?: boolean, preprocess?: string[]}} InputFile If `input` is empty, the server finds the input from the file.
 * @typedef {{seed?: string, values?: string[], files?: InputFile[], params?: Record<string, string>, iterations?: Record<string, number>}} Inputs
 * @typedef {Inputs & {sizes: Sizes, onProgress: (share: number, doing: string) => void, signal: AbortSignal}} Task
 */

/**
 * @typedef {object} Draft The original with a list of edits applied in memory.
 * @property {string} id
 * @property {Edit[]} edits
 * @property {{done: string[], changed: string[]}[]} steps For each edit, its sentences and the keys of what it changed.
 * @property {string[]} changed
 * @property {string[]} warnings
 * @property {string} command
 * @property {string} python
 *
 * @typedef {import("viewer/edit/result").Report & {url: string, download: string, model: {id: string}}} Copy
 *
 * @typedef {object} Drafts
 * @property {(edits: Edit[]) => Promise<Draft>} create
 * @property {(draft: Draft | null) => void} use Makes later requests refer to this draft, or with null to the original.
 * @property {(verify: boolean) => Promise<Copy>} copy Writes the draft that is in use, and stores it as a model.
 */

/** A failure whose message is written for the user. */
export class BackendError extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}
