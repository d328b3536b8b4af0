/**
 * The page of one model. User actions change the view state, and everything on the page follows that state.
 */

import { reconnect } from "viewer/backend/connection";
import { fromAnchor, toAnchor, visibleArea } from "viewer/canvas/camera";
import { opening } from "viewer/canvas/opening";
import { Picture } from "viewer/canvas/picture";
import { Stage } from "viewer/canvas/stage";
import { capabilitiesOf } from "viewer/shell/capabilities";
import { listenToClicks } from "viewer/shell/clicks";
import { mountControls } from "viewer/shell/controls";
import { byId, h } from "viewer/shell/dom";
import { keepSelectionFree, lookingAt } from "viewer/shell/free_area";
import { listenToKeys } from "viewer/shell/keys";
import { messageOf, setPageState, showError, showHint, showPlaceholder } from "viewer/shell/notices";
import { Roots } from "viewer/shell/roots";
import { SceneRequests } from "viewer/shell/scene_requests";
import { SidePanel } from "viewer/shell/side_panel";
import { rememberedView } from "viewer/state/preferences";
import { MOST_SELECTED } from "viewer/state/selection";
import { Store } from "viewer/state/store";
import { sameView, showing } from "viewer/state/view_state";

/** @import { Backend } from "viewer/backend/interface" */
/** @import { Rect } from "viewer/canvas/scene" */
/** @import { Anchor, ViewState } from "viewer/state/view_state" */

/** @typedef {{id: string, name: string}} Named A comparison also has `sides`: its old and its new model. */

/**
 * A change of view that chooses the camera and the selection after the new picture has arrived.
 * @typedef {object} ViewTransition
 * @property {(before: Picture, after: Picture) => {camera?: import("viewer/canvas/camera").Camera, selection?: string}} arrive
 *   If it returns no camera, the picture is shown at its opening position.
 * @property {string} [reveal]
 */

/** If a box is closed while its corner is out of view, it is placed this far from the window's edge. */
const LANDING_PX = 64;

export class ModelPage {
  /** A share link shows what its sender saw, also if that was the default view. */
  store = new Store(Reflect.get(window, "boot")?.share ? {} : rememberedView());
  roots = new Roots(this);
  /**
   * Fires "shapes" when other sizes or a changed file are shown, and "index" when a new search index has
   * arrived. It fires "editing" and "edited" before and after another list of edits is shown.
   */
  events = new EventTarget();
  /** @type {Anchor | null | undefined} The state's camera that the stage already has. */
  #placed;
  /** @type {ViewTransition | undefined} */
  #transition;
  /** The revision of the files in the first picture. */
  firstRevision = "";
  /** The view state that the address gave when the page opened. */
  firstState = this.store.state;
  #requests;
  #updateControls;
  #keepFree;
  /** @type {((picture: Picture) => void)[]} */
  #sceneListeners = [];
  /** @type {Promise<unknown> | undefined} Settles once the parts that load after the first picture are there. */
  extras;
  /** @type {(() => Promise<void>) | undefined} Fetches everything again after the model has changed. One of the extras sets it. */
  reload;
  /** @type {string | undefined} A part that `refresh` keeps drawn, by opening whatever hides it. */
  revealing;

  /** @param {Backend} backend @param {Named & {sides?: Named[]}} model @param {string} assets */
  constructor(backend, model, assets) {
    this.backend = backend;
    this.model = model;
    this.assets = assets;
    this.#requests = new SceneRequests(backend, (error) => this.#recover(error));
    this.isComparison = Boolean(model.sides);
    this.can = capabilitiesOf(backend, this.isComparison);
    this.side = new SidePanel(() => this.addStyle("inspector"), {
      details: (key) => backend.details(key),
      goTo: (key) => void this.goTo(key),
      enter: (root) => this.enter(root),
      openTensor: backend.tensor && ((tensor) => this.store.push({ tensor })),
      saveTensor:
        backend.saveTensor &&
        ((key) => backend.saveTensor?.(key).catch((error) => showError("That could not be saved", error))),
      page: this,
      addFiles: this.can.addDataFiles
        ? () => void import("viewer/upload/upload").then(({ pickDataFiles }) => pickDataFiles(model.id))
        : undefined,
    });
    this.stage = new Stage(/** @type {HTMLCanvasElement} */ (byId("canvas")), {
      moved: () => this.store.replace({ camera: this.#anchor() }),
      resized: () => this.store.state.camera || this.#placeCamera(),
    });
    this.#updateControls = mountControls(this);
    this.#keepFree = keepSelectionFree(this.stage);
    listenToKeys(this);
    listenToClicks(this);
    this.store.subscribe(() => this.#follow());
    addEventListener("popstate", () => {
      const { state } = this.store;
      const isAnchorHidden = state.camera?.key && !this.stage.picture?.boxOf(state.camera.key);
      if (isAnchorHidden && !this.#requests.awaited) this.#load(state);
      else this.#seekSelection();
    });
  }

  /** Shows what the address asks for. */
  async open() {
    await this.#load(this.store.state);
    if (this.store.state.camera) this.#keepFree();
    await this.#seekSelection();
  }

  /** Goes to the selection if the URL has a selection but no camera. */
  async #seekSelection() {
    const { selection, camera } = this.store.state;
    if (selection && !camera && this.stage.picture) await this.goTo(selection, "replace");
  }

  /** Calls back with the picture that is shown, and with each later one before it is painted. @param {(picture: Picture) => void} listener */
  onScene(listener) {
    this.#sceneListeners.push(listener);
    if (this.stage.picture) listener(this.stage.picture);
  }

  /**
   * Fetches the picture and the inspector again and swaps them in, keeping the view.
   * @param {boolean} isNewFile True if the file changed. If not, only text can differ.
   */
  async refresh(isNewFile) {
    const scene = await this.#requests.again(() => this.store.state, this.revealing);
    const { stage, store } = this;
    if (JSON.stringify(scene) !== JSON.stringify(stage.picture?.scene)) {
      const picture = new Picture(scene);
      const anchor = store.state.camera && stage.picture && toAnchor(stage.camera, stage.picture);
      const hasMoved = scene.revision !== stage.picture?.scene.revision;
      stage.show(picture);
      if (hasMoved) {
        stage.place(anchor ? (fromAnchor(anchor, picture) ?? stage.camera) : opening(picture, stage.size));
        store.replace({ ...showing(scene.view), camera: anchor ? this.#anchor() : null });
      }
      this.#ready();
      this.#updateControls();
    }
    await this.side.refresh(isNewFile);
  }

  /** Resolves once a style sheet in static/css applies. @param {string} name */
  addStyle(name) {
    // Standalone HTML has no URL for assets, because it holds all the styles itself.
    if (!this.assets) return Promise.resolve();
    const sheet = h("link", { rel: "stylesheet", href: `${this.assets}/css/${name}.css` });
    document.head.append(sheet);
    return new Promise((resolve) => {
      sheet.onload = resolve;
      sheet.onerror = async () => resolve((await reconnect()) && this.addStyle(name));
    });
  }

  /** Says why there is no picture. @param {string} message */
  fail(message) {
    showPlaceholder(`${this.model.name} could not be opened`, message);
    setPageState("error");
  }

  /** @param {string} key */
  select(key) {
    this.selectAll(key ? [key] : [], key);
  }

  /** @param {readonly string[]} keys @param {string} [selection] The one that the inspector describes. */
  selectAll(keys, selection = keys.at(-1) ?? "") {
    if (keys.length > MOST_SELECTED)
      return showHint(
        `At most ${MOST_SELECTED.toLocaleString("en")} parts can be selected. Select their groups instead.`,
      );
    const { state } = this.store;
    const selected = keys.length > 1 ? keys : [];
    if (selection !== state.selection || String(selected) !== String(state.selected))
      this.store.push({ selection, selected, camera: this.#anchor() });
  }

  /** Opens or closes a box, which stays where it is in the window. @param {string} key */
  toggle(key) {
    const { toggle: action, enter } = this.stage.picture?.boxOf(key) ?? {};
    if (!action) return;
    if (!this.can.layOut) return this.enter(enter ?? key);
    const camera = this.#anchor(key);
    if (camera) {
      const { w, h } = visibleArea(this.stage.camera, this.stage.size);
      camera.dx = Math.abs(camera.dx) > w / 2 ? w / 2 : camera.dx;
      camera.dy = Math.abs(camera.dy) > h / 2 ? h / 2 - LANDING_PX / camera.zoom : camera.dy;
    }
    const { open, closed } = this.store.state;
    /** @param {readonly string[]} keys @param {boolean} member */
    const listed = (keys, member) => [...keys.filter((other) => other !== key), ...(member ? [key] : [])];
    this.store.push({
      open: listed(open, action === "open"),
      closed: listed(closed, action === "close"),
      camera,
    });
  }

  /** @param {Partial<ViewState>} change @param {ViewTransition} transition */
  redraw(change, transition) {
    this.#transition = transition;
    this.store.push(change);
    this.#transition = undefined;
  }

  /** Shows a graph or a call alone. @param {string} root */
  enter(root) {
    this.roots.show(root);
  }

  /**
   * Selects a part and brings it into the window, opening whatever hides it.
   * @param {string} key @param {"push" | "replace"} [step]
   */
  async goTo(key, step = "push") {
    const { state } = this.store;
    if (!key || key === state.root) return this.select(key);
    const shown = this.#requests.awaited ? undefined : this.stage.picture?.locate(key);
    if (shown) return this.store[step]({ selection: key, camera: this.lookAt(shown, true) });

    const scene = await this.#requests.fetch(state, key);
    if (!scene) return;
    const picture = new Picture(scene);
    this.stage.show(picture);
    const revealed =
      picture.locate(key) ?? scene.boxes[scene.revealed ?? -1] ?? picture.collapsedStackOf(key);
    const unmoved = sameView(scene.view, state) ? state.camera : null;
    const camera = revealed ? this.lookAt(revealed, false) : unmoved;
    this.store[step]({ ...showing(scene.view), selection: key, camera });
    this.#ready();
  }

  /** Updates the stage and the panels to match the view state. */
  #follow() {
    const { state } = this.store;
    const drawn = this.stage.picture?.scene.view;
    if (drawn && sameView(state, drawn)) {
      if (this.#requests.awaited && !sameView(state, this.#requests.awaited)) this.#requests.abandon();
      if (state.camera !== this.#placed) this.#placeCamera();
    } else if (!this.#requests.awaited || !sameView(state, this.#requests.awaited)) {
      this.#load(state);
    }
    this.stage.light("selected", state.selection, state.selected);
    if (drawn) this.side.show(state.selection);
    this.#updateControls();
  }

  /** @param {ViewState} state */
  async #load(state) {
    const transition = this.#transition;
    let scene = await this.#requests.fetch(state, transition?.reveal);
    // The box that a link's camera is anchored to may lie in a group that starts closed.
    const anchor = transition || !this.can.layOut ? "" : state.camera?.key;
    if (anchor && scene?.boxes.every((box) => box.key !== anchor))
      scene = await this.#requests.fetch(state, anchor);
    if (!scene) return;
    const [before, after] = [this.stage.picture, new Picture(scene)];
    const isElsewhere = !this.can.layOut && (scene.view.root ?? "") !== state.root;
    /** @type {ReturnType<ViewTransition["arrive"]> | null | undefined} */
    const arrival = before && (isElsewhere ? {} : transition?.arrive(before, after));
    const place = arrival && {
      camera: arrival.camera ? toAnchor(arrival.camera, after) : null,
      // Several selected parts stay as they are, so that more can be added from another layer.
      selection: (state.selected.length ? undefined : arrival.selection) ?? this.store.state.selection,
    };
    this.stage.show(after);
    this.#placed = undefined;
    // The server may have drawn another view, as when the root is gone.
    this.store.replace({ ...showing(scene.view), ...place });
    const { selection, root } = this.store.state;
    // Standalone HTML may lack the picture that a link's camera refers to, but it can still find the
    // selection.
    const isLost = !this.can.layOut && !transition && !sameView(state, scene.view);
    this.#ready();
    if (isLost && selection && selection !== root) await this.goTo(selection, "replace");
  }

  /**
   * Reports a failed request, and resets the view state to the picture that is still shown.
   * @param {unknown} error
   */
  #recover(error) {
    if (!this.stage.picture) return this.fail(messageOf(error));
    showError("That view could not be drawn", error);
    this.store.replace({ ...showing(this.stage.picture.scene.view), camera: this.#anchor() });
    setPageState("ready");
  }

  #ready() {
    const { picture } = this.stage;
    Object.assign(this.can, capabilitiesOf(this.backend, this.isComparison, picture?.scene));
    if (picture) for (const listener of this.#sceneListeners) listener(picture);
    this.stage.paintNow();
    this.extras ??= this.#mountExtras();
    if (this.stage.picture?.scene.boxes.length) byId("placeholder").hidden = true;
    else showPlaceholder("This graph is empty", "It has no nodes, inputs or outputs.");
    setPageState("ready");
  }

  async #mountExtras() {
    this.firstRevision = this.stage.picture?.scene.revision ?? "";
    await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
    await Promise.all([
      import("viewer/view/mount").then(({ mountView }) => mountView(this)),
      import("viewer/tensor/mount").then(({ mountTensor }) => mountTensor(this)),
      import("viewer/find/mount").then(({ mountFind }) => mountFind(this)),
      import("viewer/selection/mount").then(({ mountSelection }) => mountSelection(this)),
      import("viewer/export/mount").then(({ mountExport }) => mountExport(this)),
      this.backend.sharing && import("viewer/share/mount").then(({ mountShare }) => mountShare(this)),
      import("viewer/sizes/mount").then(({ mountSizes }) => mountSizes(this)),
      import("viewer/compare/mount").then(({ mountCompare }) => mountCompare(this)),
      this.can.openOthers && import("viewer/upload/related").then(({ mountRelated }) => mountRelated(this)),
      import("viewer/panel/mount").then(({ mountPanel }) => mountPanel(this)),
    ]).catch((error) => showError("Part of the page could not be loaded", error));
  }

  #placeCamera() {
    const { picture, size } = this.stage;
    if (!picture) return;
    const { camera } = this.store.state;
    this.#placed = camera;
    this.stage.place((camera && fromAnchor(camera, picture)) ?? opening(picture, size));
  }

  /**
   * Returns the stage's camera in the form that the view state holds.
   * @param {string} [key] The box to anchor it to.
   */
  #anchor(key) {
    const { camera, picture } = this.stage;
    this.#placed = picture ? toAnchor(camera, picture, key) : null;
    return this.#placed;
  }

  /** Moves the camera to a rectangle, and returns it for the view state. @param {Rect} rect @param {boolean} glide */
  lookAt(rect, glide) {
    this.stage.place(lookingAt(this.stage, rect), { glide });
    this.#keepFree();
    return this.#anchor();
  }
}
