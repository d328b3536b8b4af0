/** Records the overlay as it is painted, so that an exported image can show it too. */

/** @import { Figure, Overlay } from "viewer/overlay/overlay" */
/** @import { Scale } from "viewer/overlay/scale" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** Figures are by the box's index. @type {WeakMap<ModelPage, {overlay: Overlay, scale: Scale, figures: Map<number, Figure>}>} */
export const shown = new WeakMap();

/**
 * Returns a Colouring (see viewer/export/look.py), or undefined if there is no overlay.
 * @param {ModelPage} page
 */
export function colouringShown(page) {
  page.stage.paintNow();
  const painted = shown.get(page);
  if (!painted) return undefined;
  const { overlay, scale, figures } = painted;
  const tints = [...new Set([scale.none, ...[...figures.values()].map(({ colours }) => colours)])];
  const boxes = page.stage.picture?.scene.boxes.map((_, at) => {
    const figure = figures.get(at);
    return figure ? [tints.indexOf(figure.colours), figure.text] : [0, ""];
  });
  const { ramp, swatches } = scale;
  return {
    title: overlay.title,
    note: overlay.note,
    tints,
    boxes,
    swatches,
    ramp: ramp?.colours,
    ticks: ramp?.ticks,
  };
}
