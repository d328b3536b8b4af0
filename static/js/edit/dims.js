/** The button that stores the current shape overrides in a copy of the model. */

import { offerEdit } from "viewer/edit/offer";
import { isSet, partsOf } from "viewer/sizes/settings";

/** @param {import("viewer/shell/model_page").ModelPage} page @param {() => import("viewer/backend/interface").Sizes} typed */
export const offerDims = (page, typed) =>
  offerEdit(page, "Store in a copy", () => {
    const sizes = typed();
    if (!isSet(sizes)) throw new Error("Give a symbol or an input a size first.");
    const dims = sizes.dims.map(partsOf).map(([name, size]) => [name, Number(size)]);
    const shapes = sizes.shapes
      .map(partsOf)
      .map(([name, all]) => [name, (all.match(/\d+/g) ?? []).map(Number)]);
    const values = sizes.inputValues.map(partsOf);
    return [
      { edit: "set_dims", dims: Object.fromEntries(dims), shapes: Object.fromEntries(shapes) },
      { edit: "set_input_values", values: Object.fromEntries(values) },
    ].filter((edit) => (edit.values ? values.length : dims.length + shapes.length));
  });
