/** The pane at the right. It can be resized and hidden, and loads the inspector after the first picture. */

import { clamp } from "viewer/canvas/camera";
import { byId } from "viewer/shell/dom";
import { showError } from "viewer/shell/notices";
import { preferences, remember } from "viewer/state/preferences";

/** @typedef {typeof import("viewer/inspector/panel").mountInspector} Mount */

const NARROWEST = 260;
const KEY_STEP_PX = 24;
/**
 * This width is also in shell.css. In a narrow window the pane is under the graph, and appears only with a
 * selection.
 */
const narrow = matchMedia("(width < 700px)");

export class SidePanel {
  /** @type {Promise<ReturnType<Mount>> | undefined} */
  #inspector;
  /** @type {string | undefined} */
  #key;
  /** In a narrow window: whether it is wanted for this selection. */
  #isCalledFor = false;
  #addStyle;
  #host;

  /** @param {() => Promise<unknown>} addStyle @param {Parameters<Mount>[1]} host */
  constructor(addStyle, host) {
    this.#addStyle = addStyle;
    this.#host = host;
    this.#applyLayout();
    narrow.addEventListener("change", () => this.#applyLayout());
    const divider = byId("divider");
    divider.addEventListener("pointerdown", (event) => {
      event.preventDefault();
      divider.setPointerCapture(event.pointerId);
    });
    divider.addEventListener("pointermove", (event) => {
      if (divider.hasPointerCapture(event.pointerId)) this.#resize(innerWidth - event.clientX);
    });
    divider.addEventListener("keydown", (event) => {
      const direction = { ArrowLeft: 1, ArrowRight: -1 }[event.key];
      if (!direction) return;
      event.preventDefault();
      this.#resize(byId("side").offsetWidth + direction * KEY_STEP_PX);
    });
  }

  toggle() {
    const side = byId("side");
    if (side.contains(document.activeElement)) byId("canvas").focus();
    if (narrow.matches) this.#isCalledFor = Boolean(side.hidden);
    else remember({ inspectorHidden: !side.hidden });
    this.#applyLayout();
  }

  /** @param {string} key */
  async show(key) {
    if (key === this.#key) return;
    const wasAway = this.#key !== undefined && byId("side").hidden;
    this.#key = key;
    // There is not enough space for three panes.
    this.#isCalledFor = key !== "" && !this.#host.page?.store.state.panel;
    this.#applyLayout();
    try {
      this.#inspector ??= this.#mount();
      await (await this.#inspector).show(key);
      // The pane may now cover the box that was clicked.
      if (wasAway && key === this.#key && !byId("side").hidden) await this.#host.page?.goTo(key, "replace");
    } catch (error) {
      showError("The inspector could not be shown", error);
    }
  }

  /** @param {boolean} isNewFile */
  async refresh(isNewFile) {
    await (await this.#inspector)?.refresh(isNewFile);
  }

  async #mount() {
    const [{ mountInspector }] = await Promise.all([import("viewer/inspector/panel"), this.#addStyle()]);
    return mountInspector(byId("inspector"), this.#host);
  }

  /** @param {number} width */
  #resize(width) {
    remember({ inspectorWidth: Math.round(clamp(width, NARROWEST, innerWidth * 0.7)) });
    this.#applyLayout();
  }

  #applyLayout() {
    const isHidden = narrow.matches ? !this.#isCalledFor : preferences.inspectorHidden;
    byId("side").style.width = `${preferences.inspectorWidth}px`;
    byId("side").hidden = byId("divider").hidden = isHidden;
    byId("divider").ariaValueNow = String(preferences.inspectorWidth);
  }
}
