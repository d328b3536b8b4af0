/**
 * Decides which shapes the page shows: first those at the model's own sizes, then those for the view state's
 * sizes.
 */

import { untilStill } from "viewer/canvas/stillness";
import { messageOf } from "viewer/shell/notices";
import { isSet, NO_SIZES, sameSizes, sizesText } from "viewer/sizes/settings";

/** @import { ShapeInference, Sizes } from "viewer/backend/interface" */
/** @import { ModelPage } from "viewer/shell/model_page" */

export class ShapeFlow {
  /** @type {Sizes | null} The sizes of the refined shapes that are shown, or null before any are. */
  shown = null;
  /** @type {Sizes | null} The sizes for which shapes are being inferred. */
  awaited = null;
  /** @type {{title: string, message: string} | null} What went wrong last. */
  trouble = null;
  /** How many nodes have operands that do not fit together at the current sizes. */
  failures = 0;
  /** Counts attempts, so that only the last one is shown. */
  #attempts = 0;
  /** Whether the picture is of a file that has since changed. */
  #isOutdated = false;
  /** @type {Promise<unknown>} Makes the picture updates run one at a time. */
  #swapping = Promise.resolve();
  #page;
  #shapeInference;
  #changed;

  /** @param {ModelPage} page @param {ShapeInference} shapeInference @param {() => void} changed */
  constructor(page, shapeInference, changed) {
    this.#page = page;
    this.#shapeInference = shapeInference;
    this.#changed = changed;
  }

  start() {
    this.#page.store.subscribe((state, before) => {
      const moved = !sameSizes(state, before);
      if (moved && !sameSizes(state, this.awaited ?? this.shown ?? NO_SIZES)) this.follow();
    });
    this.follow();
  }

  /**
   * Shows the shapes for the view state's sizes. If that fails, it reports why and shows the model's own
   * sizes.
   */
  async follow() {
    const { dims, shapes, inputValues } = this.#page.store.state;
    const sizes = { dims, shapes, inputValues };
    try {
      await this.#show(sizes);
    } catch (error) {
      const message = messageOf(error);
      if (isSet(sizes)) {
        this.awaited = NO_SIZES;
        this.#page.store.replace(NO_SIZES);
        await this.follow();
        this.trouble = { title: `Could not apply ${sizesText(sizes)}`, message };
      } else {
        if (this.shown) await this.#swap(null).catch(() => {});
        this.trouble = { title: "Full shape inference failed, so some shapes may be missing", message };
      }
      this.#report();
    }
  }

  /**
   * Applies sizes, and adds them to the link only if they work. If they do not, it throws the reason.
   * @param {Sizes} sizes
   */
  async apply(sizes) {
    try {
      if (await this.#show(sizes)) this.#page.store.push(sizes);
    } catch (error) {
      // This attempt may have replaced an attempt that the view state still waits for.
      const isBehind = !this.shown || !sameSizes(this.shown, this.#page.store.state) || this.#isOutdated;
      if (isBehind) this.follow();
      throw error;
    }
  }

  /**
   * Reloads after the file has changed. With shape overrides, the old picture stays until the new shapes are
   * ready.
   */
  async reload() {
    this.#attempts++;
    this.#isOutdated = true;
    if (isSet(this.#page.store.state)) return this.follow();
    await this.#swap(null);
    this.follow();
  }

  /** Infers and shows the shapes. Returns false if a later attempt replaced this one. @param {Sizes} sizes */
  async #show(sizes) {
    const attempt = ++this.#attempts;
    const isLatest = () => attempt === this.#attempts;
    this.awaited = sizes;
    this.trouble = null;
    this.#report();
    try {
      const { failures } = await this.#shapeInference.refine(sizes);
      await untilStill();
      if (isLatest()) await this.#swap(sizes);
      if (isLatest()) this.failures = failures;
    } catch (error) {
      if (isLatest()) throw error;
    } finally {
      if (isLatest()) this.awaited = null;
      this.#report();
    }
    return isLatest();
  }

  /** @param {Sizes | null} sizes */
  #swap(sizes) {
    const swap = async () => {
      this.#shapeInference.use(sizes);
      try {
        await this.#page.refresh(this.#isOutdated);
      } catch (error) {
        this.#shapeInference.use(this.shown);
        throw error;
      }
      const hasOtherTypes = this.#isOutdated || !sameSizes(sizes ?? NO_SIZES, this.shown ?? NO_SIZES);
      this.shown = sizes;
      this.failures = 0;
      this.#isOutdated = false;
      if (hasOtherTypes) Reflect.get(this.#page, "finder")?.refresh();
      this.#page.events.dispatchEvent(new Event("shapes"));
    };
    this.#swapping = this.#swapping.then(swap, swap);
    return this.#swapping;
  }

  #report() {
    const { dataset } = document.body;
    if (this.awaited) dataset.shapes = this.shown ? "resizing" : "quick";
    else dataset.shapes = this.shown ? "refined" : this.trouble ? "failed" : "quick";
    this.#changed();
  }
}
