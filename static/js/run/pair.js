/** The old and the new tensor of a layer side by side, with one slice and one colour scale, and their difference. */

import { shortened } from "viewer/inspector/controls";
import { h, iconButton } from "viewer/shell/dom";
import { messageOf } from "viewer/shell/notices";
import { colourRange } from "viewer/tensor/colours";
import { Grid } from "viewer/tensor/grid";
import { HeatMap } from "viewer/tensor/heat_map";
import { errorText } from "viewer/text/figures";

/** @import { Layer } from "viewer/run/types" */
/** @import { ModelPage } from "viewer/shell/model_page" */
/** @import { Overview, Statistics, TensorQuery } from "viewer/tensor/types" */

/**
 * Returns statistics from which `colourRange` gives one range for both tensors.
 * @param {Statistics[]} both @returns {Statistics}
 */
function shared(both) {
  const known = both.filter(({ min }) => min !== "" && Number.isFinite(Number(min)));
  if (known.length < 2) return known[0] ?? both[0];
  const [old, now] = known;
  const min = Number(old.min) < Number(now.min) ? old.min : now.min;
  const max = Number(old.max) > Number(now.max) ? old.max : now.max;
  const [one, other] = known.map(({ mean }) => Number(mean));
  const deviation = Math.hypot(Math.max(Number(old.deviation), Number(now.deviation)), (one - other) / 2);
  return { ...old, min, max, mean: String((one + other) / 2), deviation: String(deviation) };
}

/** Extends a range to zero, so that no colour means no difference. @param {Statistics} found */
function fromZero(found) {
  const [min, max] = [Number(found.min) > 0 ? "0" : found.min, Number(found.max) < 0 ? "0" : found.max];
  return min === found.min && max === found.max ? found : { ...found, min, max, deviation: "Infinity" };
}

/** Returns the note which says that a tensor is not exactly that of the run. @param {string[]} notes */
function warningIn(notes) {
  const note = notes.find((each) => /second run|transposed/.test(each));
  return note && h("span", { title: note }, ` ${note}`);
}

/** @param {ModelPage} page @param {string} run @param {Layer} layer @param {[string, string]} sides */
export async function showPair(page, run, layer, sides) {
  const titles = [...sides, "Difference"];
  const formula = `${sides[1]} − ${sides[0]}`.toLowerCase();
  const keys = [`old:${layer.old_key}`, `new:${layer.key}`, `difference:${layer.key}`].map(
    (key) => `r:${run}:${key}`,
  );
  const status = h("span", { class: "tensor-status", role: "status" }, "Computing the tensors");
  const tools = h("div", { class: "tensor-tools" }, status);
  const body = h("div", { class: "tensor-body" });
  const errors = [
    `own error ${typeof layer.own_error === "number" ? layer.note || errorText(layer.own_error) : "unknown"}`,
    `accumulated error ${layer.accumulated_error === null ? "unknown" : errorText(layer.accumulated_error)}`,
  ];
  const about = h(
    "p",
    null,
    h("code", null, layer.node.op_type),
    errors.map((text) => h("span", null, text)),
  );
  const heading = h("div", null, h("h2", null, shortened(layer.node.name || layer.name)), about);
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { class: "tensor tensor-pair", "aria-label": "The layer’s tensors", tabindex: -1 },
    h(
      "header",
      null,
      heading,
      iconButton("close", "Close", () => dialog.close()),
    ),
    tools,
    body,
  );
  dialog.addEventListener("close", () => dialog.remove());
  dialog.addEventListener("mousedown", (event) => event.target === dialog && dialog.close());
  dialog.addEventListener("keydown", (event) => event.stopPropagation());
  document.body.appendChild(dialog).showModal();
  dialog.focus();

  /** Asks about each of the three tensors until the results are complete. @param {TensorQuery} query */
  async function ask(query) {
    /** @type {any[]} */
    const answers = [];
    while (answers.length < keys.length && dialog.open) {
      const answer = await page.backend.tensor?.({ ...query, key: keys[answers.length] });
      if (answer.progress === undefined) answers.push(answer);
    }
    return answers;
  }
  /** @param {unknown} error */
  function refuse(error) {
    status.textContent = messageOf(error);
    status.classList.add("tensor-refused");
    body.ariaDisabled = "true";
  }

  /** @type {Overview[] | void} */
  const overviews = await ask({}).catch(refuse);
  if (!overviews || !dialog.open) return;
  let [slice, corner, gridRequest] = ["", [0, 0], 0];
  /** @param {number} row @param {number} column */
  const moveTo = (row, column) => {
    corner = [row, column];
    showGrids().catch(refuse);
  };
  const grids = overviews.map((each) => new Grid(each, moveTo, () => showGrids().catch(refuse)));
  const heats = grids.map((grid) => new HeatMap((row, column) => grid.centreOn(row, column)));
  body.append(
    ...overviews.map(({ name, dtype, shape, notes }, at) =>
      h(
        "div",
        { role: "group", "aria-label": titles[at] },
        h(
          "section",
          null,
          h("h3", null, titles[at], h("span", { title: name }, at < 2 ? shortened(name) : formula)),
          h("p", null, h("code", null, `${dtype}[${shape.join(", ")}]`), warningIn(notes)),
        ),
        heats[at].element,
        grids[at].element,
      ),
    ),
  );

  async function showGrids() {
    const request = ++gridRequest;
    const rooms = grids.map((grid) => grid.room());
    const [rows, columns] = [rooms.map((room) => room.rows), rooms.map((room) => room.columns)];
    const room = { rows: Math.min(...rows), columns: Math.min(...columns) };
    const pages = await ask({ part: "grid", slice, row: corner[0], column: corner[1], ...room });
    if (request !== gridRequest || !dialog.open) return;
    status.className = "tensor-status";
    status.textContent = slice && `gives [${pages[0].shape.join(", ")}]`;
    body.ariaDisabled = "false";
    for (const [at, found] of pages.entries()) {
      grids[at].show(found);
      heats[at].frame(found);
    }
  }
  async function showColours() {
    const asked = slice;
    /** @type {Statistics[]} */
    const found = await ask({ part: "statistics", slice: asked });
    const maps = Number(found[0]?.count) > 1 ? await ask({ part: "heat", slice: asked }) : [];
    if (asked !== slice || !dialog.open) return;
    const scale = shared(found.slice(0, 2));
    for (const [at, figures] of [scale, scale, fromZero(found[2])].entries()) {
      grids[at].tint(figures.of ? undefined : colourRange(figures), false);
      if (maps[at]) heats[at].show(maps[at], figures);
      else heats[at].clear();
    }
  }

  const { shape } = overviews[1];
  /** @type {HTMLInputElement} */
  const input = h("input", {
    "aria-label": "Slice",
    placeholder: shape.map(() => ":").join(", "),
    title: "As in NumPy: 0, 2:10, ::2, -1, ...",
    spellcheck: "false",
    onchange() {
      slice = input.value.trim();
      moveTo(0, 0);
      showColours().catch(refuse);
    },
  });
  if (shape.length) tools.prepend(h("label", null, "Slice", input));
  await showColours().catch(refuse);
}
