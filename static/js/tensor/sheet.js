/** The tensor view: a wide sheet with the grid, and beside it statistics, histogram and heat map. */

import { shortened } from "viewer/inspector/controls";
import { shareButton } from "viewer/share/mount";
import { h, icon, iconButton } from "viewer/shell/dom";
import { messageOf } from "viewer/shell/notices";
import { colourRange } from "viewer/tensor/colours";
import { Grid } from "viewer/tensor/grid";
import { HeatMap } from "viewer/tensor/heat_map";
import { MediaViews } from "viewer/tensor/media";
import { statisticsOf } from "viewer/tensor/statistics";

/** @import { ModelPage } from "viewer/shell/model_page" */
/** @import { GridPage, Overview, TensorQuery } from "viewer/tensor/types" */

const CLOSED = /** @type {const} */ ({ tensor: "", slice: "", cell: "", values: "" });

export class Sheet {
  #dialog = h("dialog", { class: "tensor", "aria-label": "Tensor", tabindex: -1 });
  #key = "";
  /** Counts the requests, so that work on an earlier tensor, slice or page stops. */
  #requests = { overview: 0, figures: 0, grid: 0 };
  /** @type {(() => void) | undefined} Brings the open tensor's parts up to the view state. */
  #update;

  /** @param {ModelPage} page */
  constructor(page) {
    this.page = page;
    const dialog = document.body.appendChild(this.#dialog);
    dialog.addEventListener("close", () => dialog.open || page.store.push(CLOSED));
    // The dialog's contents fill it, so only a click on the backdrop has the dialog as its target.
    dialog.addEventListener("mousedown", (event) => event.target === dialog && dialog.close());
    dialog.addEventListener("keydown", (event) => event.stopPropagation());
    page.onScene(() => this.#reopenIfChanged());
  }

  follow() {
    const { tensor } = this.page.store.state;
    if (tensor === this.#key) return this.#update?.();
    this.#key = tensor;
    void this.#open();
  }

  /** The model may have been reloaded, or have gained its data file. */
  async #reopenIfChanged() {
    const key = this.#key;
    const found = key && (await this.page.backend.tensor?.({ key }).catch(() => null));
    if (found && key === this.#key && found.revision !== this.#dialog.dataset.revision) await this.#open();
  }

  async #open() {
    this.#update = undefined;
    this.#requests.figures++;
    this.#requests.grid++;
    const isCurrent = this.#startRequest("overview");
    const dialog = this.#dialog;
    if (!this.#key) return dialog.close();
    const waiting = h("div", { class: "tensor-message" });
    dialog.dataset.revision = "";
    dialog.replaceChildren(this.#heading(), waiting);
    if (!dialog.open) dialog.showModal();
    dialog.focus();
    try {
      const overview = await this.#ask({ key: this.#key }, isCurrent, waiting);
      if (overview) this.#show(overview);
    } catch (error) {
      this.#fail(error);
    }
  }

  /** @param {unknown} error */
  #fail(error) {
    this.#update = undefined;
    this.#requests.figures++;
    const retry = h("button", { class: "button", type: "button", onclick: () => this.#open() }, "Try again");
    const text = h("p", { role: "alert" }, messageOf(error));
    this.#dialog.replaceChildren(
      this.#heading(),
      h("div", { class: "tensor-message" }, icon("warning"), text, retry),
    );
  }

  /** @param {"overview" | "figures" | "grid"} kind */
  #startRequest(kind) {
    const request = ++this.#requests[kind];
    return () => request === this.#requests[kind];
  }

  /**
   * Repeats a query until its result is complete. Returns nothing if the result is no longer needed.
   * @param {TensorQuery} query
   * @param {() => boolean} isCurrent
   * @param {HTMLElement} [place] Where progress is shown.
   */
  async #ask(query, isCurrent, place) {
    const bar = h("progress");
    while (isCurrent()) {
      const answer = await this.page.backend.tensor?.(query).catch((error) => {
        if (isCurrent()) throw error;
      });
      if (!isCurrent()) break;
      if (answer.progress === undefined) return answer;
      bar.value = answer.progress;
      if (!bar.isConnected) place?.replaceChildren(h("label", { class: "tensor-reading" }, "Reading", bar));
    }
  }

  /** @param {Overview} [overview] */
  #heading(overview) {
    const name = shortened(overview?.name ?? this.#key.replace(/^(r:\w+:\w+:)?.:/, ""));
    const about =
      overview &&
      h(
        "p",
        null,
        h("code", null, `${overview.dtype}[${overview.shape.join(", ")}]`),
        overview.notes.map((note) => h("span", null, shortened(note))),
      );
    return h(
      "header",
      null,
      h("div", null, h("h2", { title: name }, name), about),
      overview && overview.siblings > 1 && this.#siblings(overview.siblings),
      shareButton(this.page, "tensor-share"),
      iconButton("close", "Close", () => this.#dialog.close()),
    );
  }

  /** @param {number} count */
  #siblings(count) {
    const [, list, position] = /^(.*>>)(\d+)$/.exec(this.#key) ?? [];
    /** @param {number} by */
    const step = (by) => () =>
      this.page.store.replace({ ...CLOSED, tensor: list + ((Number(position) + by + count) % count) });
    return [
      iconButton("chevron-left", "Previous tensor", step(-1)),
      iconButton("chevron-right", "Next tensor", step(1)),
    ];
  }

  /** @param {Overview} overview */
  #show(overview) {
    const { store, backend } = this.page;
    const { real, revision } = overview;
    const isReal = () => Boolean(real) && store.state.values !== "stored";
    const query = () => ({ key: this.#key, revision, slice: store.state.slice, real: isReal() });
    /** @param {number} row @param {number} column */
    const moveTo = (row, column) => store.replace({ cell: row || column ? `${row},${column}` : "" });
    const grid = new Grid(overview, moveTo, () => this.#update?.());
    const heat = new HeatMap((row, column) => grid.centreOn(row, column));
    const figures = h("div", { class: "tensor-figures" });
    const status = h("span", { class: "tensor-status", role: "status" });
    /** @type {HTMLInputElement} */
    const input = h("input", {
      "aria-label": "Slice",
      placeholder: overview.shape.map(() => ":").join(", "),
      title: "As in NumPy: 0, 2:10, ::2, -1, ...",
      spellcheck: "false",
      onchange: () => store.replace({ slice: input.value.trim(), cell: "" }),
    });
    const choices = /** @type {const} */ (["", "stored"]).map((values) =>
      h("button", { type: "button", onclick: () => store.replace({ values }) }, values ? "Stored" : "Real"),
    );

    /** @param {unknown} error */
    const refuse = (error) => {
      const code = error instanceof Error && Reflect.get(error, "code");
      if (code !== "bad_slice" && code !== "too_large") return this.#fail(error);
      status.textContent = messageOf(error);
      status.classList.add("tensor-refused");
      if (code === "bad_slice") input.ariaInvalid = body.ariaDisabled = "true";
    };
    const download = async () => {
      const asked = query();
      const plan = await this.#ask({ ...asked, part: "download" }, () => input.isConnected, status);
      if (!plan) return;
      status.replaceChildren();
      h("a", { href: backend.tensorFile?.(asked), download: true }).click();
      const dtype = real && asked.real ? real.dtype : overview.dtype;
      if (dtype !== plan.dtype && dtype !== "string")
        status.textContent = `NumPy has no ${dtype}, so the file holds the same values as ${plan.dtype}.`;
    };

    const media = overview.media?.views.length
      ? new MediaViews(overview.media, grid.element, (more, isCurrent) =>
          this.#ask({ ...query(), ...more }, () => isCurrent() && input.isConnected),
        )
      : undefined;
    const saving = { class: "button", type: "button", onclick: () => download().catch(refuse) };
    const tools = h(
      "div",
      { class: "tensor-tools" },
      overview.shape.length > 0 && h("label", null, "Slice", input),
      status,
      media?.choice,
      real && h("div", { class: "tensor-choice", role: "group", "aria-label": "Values" }, choices),
      backend.tensorFile && h("button", saving, icon("arrow-down"), "Download .npy"),
    );
    const formula =
      real &&
      h(
        "section",
        { class: "tensor-formula" },
        h("h3", null, "Quantisation"),
        h("code", null, real.formula.replace(" - ", " − ").replace("*", "×")),
        h("p", null, `With ${real.scope}: ${shortened(real.source)}.`),
      );
    const side = h("aside", null, figures, heat.element, formula);
    const body = h("div", { class: "tensor-body" }, grid.element, media?.element, side);
    this.#dialog.dataset.revision = revision;
    this.#dialog.replaceChildren(this.#heading(overview), tools, body);

    const showFigures = async () => {
      const [asked, isCurrent] = [query(), this.#startRequest("figures")];
      input.value = asked.slice;
      for (const [at, choice] of choices.entries()) choice.ariaPressed = String(asked.real === (at === 0));
      figures.replaceChildren();
      heat.clear();
      void media?.refresh();
      grid.tint(undefined, asked.real);
      const found = await this.#ask({ ...asked, part: "statistics" }, isCurrent, figures);
      if (!found) return;
      const subject = [real && (asked.real ? "real values" : "stored values"), asked.slice && "the slice"];
      figures.replaceChildren(...statisticsOf(found, subject));
      if (!found.of) grid.tint(colourRange(found), asked.real);
      if (Number(found.count) < 2) return;
      const map = await this.#ask({ ...asked, part: "heat" }, isCurrent, heat.element);
      if (map) heat.show(map, found);
    };
    const showGrid = async () => {
      const [row = 0, column = 0] = store.state.cell.split(",").map((text) => Math.trunc(Number(text)) || 0);
      const asked = { ...query(), part: "grid", row, column, ...grid.room() };
      /** @type {GridPage | undefined} */
      const found = await this.#ask(asked, this.#startRequest("grid"));
      if (!found) return;
      status.className = "tensor-status";
      status.textContent = asked.slice && `gives [${found.shape.join(", ")}]`;
      input.ariaInvalid = body.ariaDisabled = "false";
      grid.show(found);
      heat.frame(found);
    };

    const shown = { figures: "", grid: "" };
    this.#update = () => {
      const { slice, cell } = store.state;
      const wanted = {
        figures: JSON.stringify(query()),
        grid: JSON.stringify([slice, cell, grid.room()]),
      };
      if (wanted.grid !== shown.grid) showGrid().catch(refuse);
      if (wanted.figures !== shown.figures) showFigures().catch(refuse);
      Object.assign(shown, wanted);
    };
    this.#update();
    grid.focus();
  }
}
