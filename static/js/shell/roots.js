/** Enters a body, a call or a group, and leaves it again at the box that was entered. */

import { opensWhole } from "viewer/canvas/opening";
import { MAIN_GRAPH } from "viewer/canvas/scene";
import { lookingAt } from "viewer/shell/free_area";

/** @import { ModelPage } from "viewer/shell/model_page" */

export class Roots {
  /** @type {Map<string, string>} For each root that was entered, the root that was shown before. */
  #before = new Map();
  #page;

  /** @param {ModelPage} page */
  constructor(page) {
    this.#page = page;
  }

  /** Shows a root alone. If it contains the present one, the box that leads back in is selected. @param {string} root */
  show(root) {
    const { store, stage } = this.#page;
    if (root === store.state.root) return;
    const crumbs = stage.picture?.scene.crumbs ?? [];
    const inner = crumbs.slice(crumbs.findIndex((crumb) => crumb.root === root) + 1 || crumbs.length);
    const owner = (inner.findLast((crumb) => this.#enteredFrom(crumb) === root) ?? inner[0])?.owner;
    if (!owner) {
      this.#before.set(root, store.state.root);
      return store.push({ root, selection: root === MAIN_GRAPH ? "" : root, camera: null });
    }
    this.#page.redraw(
      { root, selection: owner, camera: null },
      {
        reveal: owner,
        arrive(_, picture) {
          const { size, camera } = stage;
          const box = picture.locate(owner) ?? picture.scene.boxes[picture.scene.revealed ?? -1];
          if (!box || opensWhole(picture, size)) return {};
          return { camera: lookingAt({ camera, picture, size }, box) };
        },
      },
    );
  }

  /** Goes back to the root from which the present one was entered, or else to the one around it. */
  leave() {
    const crumbs = this.#page.stage.picture?.scene.crumbs ?? [];
    if (crumbs.length < 2) return;
    const [outer, from] = [crumbs.slice(0, -1), this.#enteredFrom(crumbs[crumbs.length - 1])];
    this.show((outer.find(({ root }) => root === from) ?? outer[outer.length - 1]).root);
  }

  /** A function is entered by the key of its call. @param {{root: string, owner: string}} crumb */
  #enteredFrom({ root, owner }) {
    return this.#before.get(root) ?? this.#before.get(owner);
  }
}
