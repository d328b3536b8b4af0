/** Lists the ways to colour the graph. To add one, add a row to COLOURINGS. */

import { assumedRows, dimsText } from "viewer/cost/assumed";
import { cachedQuery } from "viewer/panel/query_cache";
import { h } from "viewer/shell/dom";
import { showError } from "viewer/shell/notices";
import { isSet } from "viewer/sizes/settings";
import { bytesText } from "viewer/text/figures";

/** @import { Overlay } from "viewer/overlay/overlay" */
/** @import { NodeRow } from "viewer/cost/types" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** The most common types have the same colours in every model. */
const DTYPE_FAMILIES = {
  float32: "layer",
  float16: "normalization",
  bfloat16: "reduce",
  int64: "shape",
  int32: "data",
  int8: "attention",
  uint8: "quantize",
  bool: "pooling",
};

/** Most nodes of an exported module compute shapes and masks, but the type of its data matters more. */
const BOOKKEEPING = ["int64", "bool"];

/** The colourings whose figures depend on the sizes. */
const SIZED = ["compute", "activations"];

/**
 * The colourings, by their name in links.
 * @type {Map<string, Omit<Overlay, "values"> & {of: (row: NodeRow) => number | string | null}>}
 */
const COLOURINGS = new Map([
  [
    "parameters",
    {
      title: "Parameters",
      kind: "number",
      of: (row) => row.parameters,
      note: "A shared weight counts at its first consumer.",
    },
  ],
  ["compute", { title: "Multiply-accumulates", kind: "number", of: (row) => row.macs }],
  [
    "activations",
    { title: "Activation size", kind: "number", of: (row) => row.activation_bytes, format: bytesText },
  ],
  [
    "dtype",
    {
      title: "Output type",
      kind: "label",
      of: (row) => row.dtype,
      colours: DTYPE_FAMILIES,
      minor: BOOKKEEPING,
    },
  ],
]);

/** @param {ModelPage} page */
export function colourChooser({ store, events }) {
  const options = [...COLOURINGS].map(([value, { title }]) => h("option", { value }, title));
  /** A colouring that a tab has set, such as a profile's. @type {Overlay | null} */
  let other = null;
  const otherOption = h("option", { value: "other", hidden: true });
  const onchange = () => {
    const colour = select.value;
    other?.close?.();
    store.push({ colour });
  };
  /** @type {HTMLSelectElement} */
  const select = h(
    "select",
    { id: "colour-by", onchange },
    h("option", { value: "" }, "Operator family"),
    options,
    otherOption,
  );
  const follow = () => {
    select.value = other ? "other" : COLOURINGS.has(store.state.colour) ? store.state.colour : "";
  };
  events.addEventListener("overlay", (event) => {
    const overlay = /** @type {CustomEvent} */ (event).detail;
    other = overlay && !("of" in overlay) ? overlay : null;
    otherOption.textContent = other?.title ?? "";
    follow();
  });
  follow();
  store.subscribe((state, before) => state.colour !== before.colour && follow());
  return [h("label", { for: "colour-by" }, "Colour by"), select];
}

/**
 * Colours the graph as the view state says. The body's `data-colour` names the visible colouring.
 * @param {ModelPage} page
 */
export function followColour(page) {
  const { store } = page;
  const close = () => store.push({ colour: "" });
  let requests = 0;

  async function follow() {
    const request = ++requests;
    const name = store.state.colour;
    const colouring = COLOURINGS.get(name);
    const [{ setOverlay }, { showWait }] = await Promise.all([
      import("viewer/overlay/overlay"),
      import("viewer/overlay/legend"),
    ]);
    if (request !== requests) return;
    // Figures for the old sizes must not stay visible while the new figures are computed.
    setOverlay(page, "cost", null);
    document.body.dataset.colour = "";
    if (!colouring) return;
    showWait(colouring.title, close);
    try {
      /** @type {import("viewer/cost/types").Tables} */
      const tables = await cachedQuery(page, "tables");
      if (request !== requests) return;
      const values = new Map(assumedRows(tables).map((row) => [row.key, colouring.of(row)]));
      const assumed =
        tables.assumed && SIZED.includes(name) ? `Assumes ${dimsText(tables.assumed.dims)}.` : "";
      setOverlay(page, "cost", {
        ...colouring,
        values,
        close,
        note: noteOn(colouring, values, assumed, page),
      });
      document.body.dataset.colour = name;
    } catch (error) {
      if (request !== requests) return;
      showError("The graph could not be coloured", error);
      store.replace({ colour: "" });
    }
  }
  store.subscribe((state, before) => state.colour !== before.colour && follow());
  page.events.addEventListener("shapes", () => store.state.colour && follow());
  return follow();
}

/** @param {Pick<Overlay, "kind" | "note">} colouring @param {Overlay["values"]} values @param {string} assumed @param {ModelPage} page */
function noteOn({ kind, note }, values, assumed, page) {
  if (kind === "label") return "A closed box has the colour of its most common type, int64 and bool aside.";
  const needsSizes =
    !assumed &&
    page.backend.shapeInference &&
    page.can.trySizes &&
    !isSet(page.store.state) &&
    [...values.values()].includes(null);
  return ["Summed on closed boxes.", note, assumed, needsSizes && "Try a size to count more."]
    .filter(Boolean)
    .join(" ");
}
