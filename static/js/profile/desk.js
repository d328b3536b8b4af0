/** The profile or the values that the page holds, and the work on the next. None of it is in the link. */

import { BackendError, request } from "viewer/backend/http";
import { runTask } from "viewer/backend/tasks";
import { messageOf } from "viewer/shell/notices";

/** @import { Profile, Values } from "viewer/profile/types" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/**
 * @typedef {{file: File, column?: string, decimal?: string}} Reading
 * @typedef {{answer: Profile | Values, origin: string, reading?: Reading, sizes?: string}} Held
 * @typedef {{message: string, undecided?: Reading}} Problem `undecided` needs a decimal mark.
 * @typedef {{share: number | null, doing: string, control: AbortController}} Work
 */

/** @type {WeakMap<ModelPage, Desk>} */
const desks = new WeakMap();

/** @param {ModelPage} page */
export function deskOf(page) {
  const desk = desks.get(page) ?? new Desk(page);
  desks.set(page, desk);
  return desk;
}

/** The sizes that are being tried, as text. @param {ModelPage} page */
export const sizesOf = ({ store: { state } }) => [...state.dims, ...state.shapes].join(", ");

/** Fires "change" at each step. */
export class Desk extends EventTarget {
  /** @type {Held | undefined} */
  held;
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

  /** @param {boolean} optimise @param {File[]} inputs */
  profileHere(optimise, inputs) {
    const sizes = sizesOf(this.#page);
    const origin = `Profiled here, ${optimise ? "optimised" : "not optimised"}${sizes && `, ${sizes}`}`;
    return this.#do("Starting", async (work) => {
      /** @param {number} share @param {string} doing */
      const onProgress = (share, doing) => {
        Object.assign(work, { share, doing });
        this.#announce();
      };
      const asked = {
        files: inputs.map((file) => ({ file, input: "" })),
        query: { optimize: `${+optimise}` },
      };
      const { result } = await runTask(this.#page, "profiles", asked, onProgress, work.control.signal);
      return { answer: result, origin, sizes };
    });
  }

  /** @param {Reading} reading */
  read(reading) {
    const { file, column = "", decimal = "" } = reading;
    const query = new URLSearchParams({ name: file.name, column, decimal });
    const job = async (/** @type {Work} */ { control: { signal } }) => {
      // A copy, since a browser refuses to read a file again once it has been saved over.
      const copy = new File([await file.arrayBuffer()], file.name);
      reading.file = copy;
      const url = `api/models/${this.#page.model.id}/node-data?${query}`;
      return {
        answer: await request(url, { method: "POST", body: copy, signal }),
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
    this.held = this.problem = undefined;
    this.cancel();
  }

  /** What is held stays if this fails. @param {string} doing @param {(work: Work) => Promise<Held>} job @param {Reading} [reading] */
  async #do(doing, job, reading) {
    this.work?.control.abort();
    const work = { share: null, doing, control: new AbortController() };
    [this.work, this.problem] = [work, undefined];
    this.#announce();
    try {
      const held = await job(work);
      if (this.work === work) this.held = held;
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
