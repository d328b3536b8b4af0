/**
 * Holds the current profile or table of node values, and any request for a new one. Links do not include
 * them.
 */

import { BackendError } from "viewer/backend/interface";
import { inputsOf } from "viewer/run/inputs";
import { messageOf } from "viewer/shell/notices";

/** @import { Profile, Values } from "viewer/profile/types" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * @typedef {{file: File, column?: string, decimal?: string}} Reading
 * @typedef {{answer: Profile | Values, origin: string, reading?: Reading, sizes?: string, inputs?: object}} Result
 * @typedef {{message: string, undecided?: Reading}} Problem
 *   `undecided` is a file for which the user must choose the decimal mark.
 * @typedef {{share: number | null, doing: string, control: AbortController}} Work
 */

/** @type {WeakMap<ModelPage, ProfileStore>} */
const stores = new WeakMap();

/** @param {ModelPage} page */
export function profileStoreOf(page) {
  const store = stores.get(page) ?? new ProfileStore(page);
  stores.set(page, store);
  return store;
}

/** Returns the current shape overrides as text. @param {ModelPage} page */
export const sizesOf = ({ store: { state } }) =>
  [...state.dims, ...state.shapes, ...state.inputValues].join(", ");

/** Fires "change" at each step. */
export class ProfileStore extends EventTarget {
  /** @type {Result | undefined} */
  result;
  /** @type {Work | undefined} */
  work;
  /** @type {Problem | undefined} */
  problem;
  #page;

  /** @param {ModelPage} page */
  constructor(page) {
    super();
    this.#page = page;
  }

  /** @param {boolean} optimise @param {{name: string, title: string}} [runtime] If it is not the default. */
  profileHere(optimise, runtime) {
    const { runTask } = this.#page.backend;
    if (!runTask) return;
    const sizes = sizesOf(this.#page);
    const origin = `Profiled ${runtime ? `in ${runtime.title}` : "here"}, ${optimise ? "optimised" : "not optimised"}`;
    const inputs = inputsOf(this.#page);
    return this.#do("Starting", async (work) => {
      /** @param {number} share @param {string} doing */
      const onProgress = (share, doing) => {
        Object.assign(work, { share, doing });
        this.#announce();
      };
      const { result } = await runTask("profiles", {
        ...inputs,
        params: { optimize: `${+optimise}`, runtime: runtime?.name ?? "" },
        sizes: this.#page.store.state,
        onProgress,
        signal: work.control.signal,
      });
      return { answer: result, origin, sizes, inputs };
    });
  }

  /** @param {Reading} reading */
  read(reading) {
    const { file, column = "", decimal = "" } = reading;
    const job = async (/** @type {Work} */ { control: { signal } }) => {
      // Keep a copy, because a browser refuses to read a file again after it was overwritten.
      const copy = new File([await file.arrayBuffer()], file.name);
      reading.file = copy;
      return {
        answer: await this.#page.backend.readNodeData?.(copy, { column, decimal }, signal),
        origin: file.name,
        reading,
      };
    };
    return this.#do(`Reading ${file.name}`, job, reading);
  }

  cancel() {
    this.work?.control.abort();
    this.work = undefined;
    this.#announce();
  }

  clear() {
    this.result = this.problem = undefined;
    this.cancel();
  }

  /**
   * Runs a job that gives a new result. If the job fails, the old result stays.
   * @param {string} doing @param {(work: Work) => Promise<Result>} job @param {Reading} [reading]
   */
  async #do(doing, job, reading) {
    this.work?.control.abort();
    const work = { share: null, doing, control: new AbortController() };
    [this.work, this.problem] = [work, undefined];
    this.#announce();
    try {
      const result = await job(work);
      if (this.work === work) this.result = result;
    } catch (error) {
      const isUndecided = error instanceof BackendError && error.code === "ambiguous_number";
      if (this.work === work)
        this.problem = { message: messageOf(error), undecided: isUndecided ? reading : undefined };
    }
    if (this.work === work) this.work = undefined;
    this.#announce();
  }

  #announce() {
    this.dispatchEvent(new Event("change"));
  }
}
