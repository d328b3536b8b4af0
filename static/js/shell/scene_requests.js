/** Requests Scenes, and lets only the answer to the latest request through. */

import { MAIN_GRAPH } from "viewer/canvas/scene";
import { setPageState } from "viewer/shell/notices";
import { viewOf } from "viewer/state/view_state";

/** @import { Backend } from "viewer/backend/interface" */
/** @import { Scene } from "viewer/canvas/scene" */
/** @import { ViewState } from "viewer/state/view_state" */

export class SceneRequests {
  /** The number of the latest request. */
  #count = 0;
  /** @type {Partial<ViewState> | undefined} The view that has been requested but has not arrived. */
  awaited;
  /** @type {Promise<Scene> | undefined} */
  #asked;
  #backend;
  #onFailure;

  /** @param {Backend} backend @param {(error: unknown) => void} onFailure */
  constructor(backend, onFailure) {
    this.#backend = backend;
    this.#onFailure = onFailure;
  }

  /**
   * Requests a Scene. Returns undefined if a later request replaced this one, or after it has reported a
   * failure.
   * @param {ViewState} state @param {string} [reveal]
   * @returns {Promise<Scene | undefined>}
   */
  async fetch(state, reveal) {
    const request = ++this.#count;
    this.awaited = state;
    setPageState("loading");
    try {
      this.#asked = this.#backend.scene(viewOf(state), reveal);
      let scene = await this.#asked;
      // A link that has a camera but no root is a view of the main graph, whatever the first screen is.
      if (state.camera && !state.root && !reveal && scene.crumbs.length > 1) {
        this.#asked = this.#backend.scene(viewOf({ ...state, root: MAIN_GRAPH }));
        scene = await this.#asked;
      }
      if (request !== this.#count) return undefined;
      this.awaited = undefined;
      return scene;
    } catch (error) {
      if (request !== this.#count) return undefined;
      this.awaited = undefined;
      this.#onFailure(error);
      return undefined;
    }
  }

  /**
   * Fetches the present view again, once no other request is on its way.
   * @param {() => ViewState} present @param {string} [reveal]
   */
  async again(present, reveal) {
    let scene;
    let request;
    do {
      while (this.awaited) await this.#asked?.catch(() => {});
      request = this.#count;
      scene = await this.#backend.scene(viewOf(present()), reveal);
    } while (request !== this.#count);
    return scene;
  }

  abandon() {
    this.#count++;
    this.awaited = undefined;
    setPageState("ready");
  }
}
