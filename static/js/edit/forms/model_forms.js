/** The forms for edits of the whole model. */

import { makeDynamic } from "viewer/edit/forms/part_forms";
import { fieldsOf, linesOf } from "viewer/edit/forms/schema";

/** @import { Offer } from "viewer/edit/forms/part_forms" */
/** @import { Field, Form } from "viewer/edit/forms/types" */

/** Describes an edit that has no fields. @param {string} edit @param {string} title @param {string} about @returns {Form} */
const plain = (edit, title, about) => ({ title, about, edit: () => ({ edit }) });

/** @type {Offer} */
const fixDims = ({ model }) =>
  Boolean(model?.symbols.length) && {
    title: "Fix dims",
    about: "A symbol without a size stays dynamic.",
    fields: model?.symbols.map((label) => ({ name: `dim ${label}`, label, type: "number", isCode: true })),
    edit(typed) {
      const dims = fieldsOf(typed, "dim").flatMap(([name, size]) => (size ? [[name, Number(size)]] : []));
      return dims.length ? { edit: "set_dims", dims: Object.fromEntries(dims) } : [];
    },
  };

/** @type {Offer} */
const renameSymbol = ({ model }) =>
  Boolean(model?.symbols.length) && {
    title: "Rename a symbol",
    fields: [
      { name: "old", label: "Symbol", options: model?.symbols },
      { name: "name", label: "New name", required: true },
    ],
    edit: ({ old, name }) => ({ edit: "rename", old: `d:${old}`, new: name }),
  };

/** @type {Offer} */
export const toFloat16 = ({ keep }) => ({
  title: "Convert to float16",
  fields: [
    {
      name: "keep",
      label: "Nodes to keep in float32",
      note: "one on each line",
      type: "lines",
      value: keep?.join("\n"),
      hint: keep ? "These come from the precision check." : "The Run tab's precision check can find them.",
    },
  ],
  edit: (typed) => ({ edit: "convert_to_float16", keep: linesOf(typed.keep) }),
});

/** @type {Offer} */
const convertOpset = ({ model }) => ({
  title: "Convert the opset",
  fields: [
    { name: "opset", label: "Opset", note: `now ${model?.opset ?? "none"}`, type: "number", required: true },
  ],
  edit: ({ opset }) => ({ edit: "convert_opset", opset: Number(opset) }),
});

/** @param {string | undefined} value @returns {Field[]} */
const valueField = (value) => [{ name: "value", label: "Value", type: "lines", value }];

/** @type {Offer} */
const setMetadata = ({ model }) => {
  const entries = new Map(Object.entries(model?.metadata ?? {}));
  /** @param {string} key */
  const more = (key) => valueField(entries.get(key));
  return {
    title: "Set metadata",
    fields: [{ name: "key", label: "Key", required: true, suggestions: [...entries.keys()], more }],
    edit: ({ key, value }) => ({ edit: "set_metadata", key, value }),
  };
};

/** @type {Offer} */
const removeMetadata = ({ model }) => {
  const options = Object.keys(model?.metadata ?? {});
  return (
    options.length > 0 && {
      title: "Remove metadata",
      fields: [{ name: "key", label: "Key", options }],
      edit: ({ key }) => ({ edit: "delete_metadata", key }),
    }
  );
};

/** @type {Offer} */
const setField = ({ model }) =>
  model && {
    title: "Set a field",
    fields: [
      {
        name: "field",
        label: "Field",
        options: Object.keys(model.fields),
        more: (field) =>
          field === "doc_string"
            ? valueField(model.fields[field])
            : [{ name: "value", label: "Value", value: model.fields[field] }],
      },
    ],
    edit: ({ field, value }) => ({ edit: "set_field", field, value }),
  };

/** The menu, in its sections. @type {Offer[][]} */
export const MODEL_FORMS = [
  [makeDynamic, fixDims, renameSymbol],
  [toFloat16, convertOpset],
  [
    () => plain("simplify", "Simplify", "onnxslim folds constants and fuses nodes."),
    () =>
      plain(
        "remove_waste",
        "Remove waste",
        "Unused, duplicate and no-op parts go, and constants are folded.",
      ),
    ({ model }) =>
      Boolean(model?.has_batch_norm) &&
      plain("fold_batch_norm", "Fold BatchNormalization", "Each is folded into the Conv or Gemm before it."),
    ({ model }) =>
      Boolean(model?.has_initializer_inputs) &&
      plain(
        "remove_initializer_inputs",
        "Remove initializers from the inputs",
        "Runtimes then treat them as constants.",
      ),
    () => plain("store_shapes", "Store the inferred shapes", "Other tools can then read them from the file."),
  ],
  [setMetadata, removeMetadata, setField],
];
