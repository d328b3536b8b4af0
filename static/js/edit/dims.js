/** The button that stores the current shape overrides in a copy of the model. */

import { offerEdit } from "viewer/edit/offer";
import { isSet, partsOf } from "viewer/sizes/settings";

/** @param {import("viewer/shell/model_page").ModelPage} page @param {() => import("viewer/backend/interface").Sizes} typed */
export const offerDims = (page, typed) =>
  offerEdit(page, "Store in a copy", () => {
    const sizes = typed();
    if (!isSet(sizes)) throw new Error("Give a symbol or an input a size first.");
    const { dims, shapes, values } = editFields(sizes);
    return [
      { edit: "set_dims", dims, shapes },
      { edit: "set_input_values", values },
    ].filter((edit) => (edit.values ? sizes.inputValues.length : sizes.dims.length + sizes.shapes.length));
  });

/** Writes sizes in the form that edits take. @param {import("viewer/backend/interface").Sizes} sizes */
export const editFields = ({ dims, shapes, inputValues }) => ({
  dims: Object.fromEntries(dims.map(partsOf).map(([name, size]) => [name, Number(size)])),
  shapes: Object.fromEntries(
    shapes.map(partsOf).map(([name, all]) => [name, (all.match(/\d+/g) ?? []).map(Number)]),
  ),
  values: Object.fromEntries(inputValues.map(partsOf)),
});
