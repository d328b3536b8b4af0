/** The pane at the right. It can be resized and hidden, and loads the inspector after the first picture. */

import { clamp } from "viewer/canvas/camera";
import { byId, h } from "viewer/shell/dom";
import { showError } from "viewer/shell/notices";
import { preferences, remember } from "viewer/state/preferences";

/** @typedef {typeof import("viewer/inspector/panel").mountInspector} Mount */

const NARROWEST = 260;
const KEY_STEP_PX = 24;

export class SidePanel {
  /** @type {Promise<ReturnType<Mount>> | undefined} */
  #inspector;
  /** @type {string | undefined} */
  #key;
  #assets;
  #host;

  /** @param {string} assets @param {Parameters<Mount>[1]} host */
  constructor(assets, host) {
    this.#assets = assets;
    this.#host = host;
    applyLayout();
    const divider = byId("divider");
    divider.addEventListener("pointerdown", (event) => {
      event.preventDefault();
      divider.setPointerCapture(event.pointerId);
    });
    divider.addEventListener("pointermove", (event) => {
      if (divider.hasPointerCapture(event.pointerId)) resize(innerWidth - event.clientX);
    });
    divider.addEventListener("keydown", (event) => {
      const direction = { ArrowLeft: 1, ArrowRight: -1 }[event.key];
      if (!direction) return;
      event.preventDefault();
      resize(preferences.inspectorWidth + direction * KEY_STEP_PX);
    });
  }

  toggle() {
    remember({ inspectorHidden: !preferences.inspectorHidden });
    applyLayout();
  }

  /** @param {string} key */
  async show(key) {
    if (key === this.#key) return;
    this.#key = key;
    try {
      this.#inspector ??= this.#mount();
      await (await this.#inspector).show(key);
    } catch (error) {
      showError("The inspector could not be shown", error);
    }
  }

  /** @param {boolean} isNewFile */
  async refresh(isNewFile) {
    await (await this.#inspector)?.refresh(isNewFile);
  }

  async #mount() {
    const styled = new Promise((resolve) => {
      if (this.#host.isEmbedded) return resolve(null);
      const sheet = h("link", { rel: "stylesheet", href: `${this.#assets}/css/inspector.css` });
      sheet.onload = sheet.onerror = resolve;
      document.head.append(sheet);
    });
    const [{ mountInspector }] = await Promise.all([import("viewer/inspector/panel"), styled]);
    return mountInspector(byId("inspector"), this.#host);
  }
}

/** @param {number} width */
function resize(width) {
  remember({ inspectorWidth: Math.round(clamp(width, NARROWEST, innerWidth * 0.7)) });
  applyLayout();
}

function applyLayout() {
  byId("side").style.width = `${preferences.inspectorWidth}px`;
  byId("side").hidden = byId("divider").hidden = preferences.inspectorHidden;
  byId("divider").ariaValueNow = String(preferences.inspectorWidth);
}
