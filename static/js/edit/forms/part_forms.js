/** The forms for a node, a value, a group or several of them. Each function gives nothing if its edit does not suit. */

import {
  attributeField,
  OTHER_ATTRIBUTES,
  operatorField,
  operatorOf,
  otherAttributes,
} from "viewer/edit/forms/schema";
import { kindOf } from "viewer/selection/parts";

/** @import { Field, Form, Slot, Subject, Typed } from "viewer/edit/forms/types" */
/** @typedef {(subject: Subject) => Form | false | null} Offer */

const OPERAND = "Each is a value's name, or a constant such as 0.5 or [1, -1].";
const DEFAULT_ORDER = "Optional. By default they are what the old nodes read. To choose, give";

/** @param {Slot} slot */
const operandText = ({ operand, value }) => `${operand}: ${value || "omitted"}`;
/** @param {Slot} slot */
const consumerText = ({ node_name, operand }) => `${node_name} (${operand})`;
/** @param {Slot[]} slots @param {(slot: Slot) => string} text @returns {[string, string][]} */
const choices = (slots, text) => slots.map((slot, at) => [String(at), text(slot)]);

/** @param {{type: string, contents: string}} constant @returns {Field[]} */
const constantFields = ({ type, contents }) => [
  { name: "values", label: "Values", note: type, value: contents, placeholder: "0.5 or [[1, 2], [3, 4]]" },
  { name: "file", label: "Or a .npy file", type: "file" },
];

/** @param {Typed} typed */
function constantOf({ values, file, npy }) {
  if (!file && !values.trim()) throw new Error("Type the values, or choose a .npy file.");
  return file ? { file, npy } : { values };
}

/** @type {Offer} */
const setAttributes = (subject) => {
  const { node, keys } = subject;
  if (!node || (node.has_schema && !node.attributes.length) || node.op_type === "Constant") return null;
  return {
    title: "Set attributes",
    fields: [
      ...node.attributes.map((each) => attributeField(each, subject)),
      ...(node.has_schema ? [] : [OTHER_ATTRIBUTES]),
    ],
    edit: (typed) => [
      ...node.attributes.flatMap(({ name, value: old }) => {
        const value = typed[`attribute ${name}`];
        const edit = value.trim() ? { edit: "set_attribute", value } : { edit: "delete_attribute" };
        return value === old ? [] : [{ ...edit, node: keys[0], name }];
      }),
      ...otherAttributes(typed).map(([typedName, value]) => {
        const [name, type] = typedName.split(":");
        return { edit: "set_attribute", node: keys[0], name, type, value };
      }),
    ],
  };
};

/** @type {Offer} */
const removeAttribute = ({ node, keys }) => {
  const options = node?.attributes.filter((each) => each.is_set && !each.required).map(({ name }) => name);
  if (!options?.length || node?.op_type === "Constant") return null;
  return {
    title: "Remove an attribute",
    fields: [{ name: "name", label: "Attribute", options }],
    edit: ({ name }) => ({ edit: "delete_attribute", node: keys[0], name }),
  };
};

/** @type {Offer} */
const setValues = ({ value }) =>
  Boolean(value?.is_constant) &&
  value && {
    title: "Set the values",
    about: value.consumers.length > 1 ? `All ${value.consumers.length} consumers get the new values.` : "",
    fields: constantFields(value),
    edit: (typed) => ({ edit: "set_constant", target: value.key, ...constantOf(typed) }),
  };

/** @type {Offer} */
const setOperand = ({ node, keys }) =>
  Boolean(node?.inputs.length) &&
  node && {
    title: "Set an input to a constant",
    about: "Only this node gets the new values.",
    fields: [
      {
        name: "input",
        label: "Input",
        options: choices(node.inputs, operandText),
        value: String(node.inputs.findIndex((slot) => slot.is_constant)),
        more: (at) => [{ hint: node.inputs[+at].doc }, ...constantFields(node.inputs[+at])],
      },
    ],
    edit: (typed) => ({ edit: "set_constant", target: keys[0], input: +typed.input, ...constantOf(typed) }),
  };

/** @type {Offer} */
const rewire = ({ node, value, valueNames }) => {
  const slots = node?.inputs ?? value?.consumers ?? [];
  return (
    slots.length > 0 && {
      title: node ? "Rewire an input" : "Rewire a consumer",
      fields: [
        {
          name: "slot",
          label: node ? "Input" : "Consumer",
          options: choices(slots, node ? operandText : consumerText),
          more: (at) => [{ hint: slots[+at].doc }],
        },
        { name: "value", label: "New value", required: true, suggestions: valueNames },
      ],
      edit({ slot, value }) {
        const { node, position } = slots[+slot];
        return { edit: "rewire", node, input: position, value: value.trim() };
      },
    }
  );
};

/** @type {Offer} */
const insert = (subject) => {
  const { node, value } = subject;
  if (!value) return null;
  const consumers = new Map(value.consumers.map((slot) => [slot.node, slot.node_name]));
  if (value.is_output) consumers.set(value.name, "The model's output");
  /** @type {Field} */
  const before = { name: "consumer", label: "Before", options: [["", "All consumers"], ...consumers] };
  return {
    title: node ? "Insert a node after it" : "Insert a node",
    fields: [
      operatorField(subject, { operands: OPERAND, first: value.name }),
      ...(consumers.size > 1 ? [before] : []),
      { name: "name", label: "Node name", note: "optional" },
    ],
    edit(typed) {
      const { inputs, ...operator } = operatorOf(typed);
      const at = inputs.indexOf(value.name);
      if (inputs.length && at < 0) throw new Error(`One of the inputs must be ${value.name}.`);
      return {
        edit: "insert_node",
        value: value.key,
        ...operator,
        inputs: at > 0 ? inputs.with(at, "_") : inputs.slice(1),
        consumer: typed.consumer || undefined,
        name: typed.name.trim() || undefined,
      };
    },
  };
};

/** @type {Offer} */
const replace = (subject) => {
  const nodes = subject.keys.filter((key) => /(^|>)[nm]:[^>]*$/.test(key));
  return (
    nodes.length > 0 && {
      title: "Replace with one operator",
      fields: [operatorField(subject, { operands: `${DEFAULT_ORDER} the names of values.` })],
      edit: (typed) => ({ edit: "replace", nodes, ...operatorOf(typed) }),
    }
  );
};

/** @type {Offer} */
const replacePattern = (subject) => {
  const { pattern } = subject;
  const operands = `${DEFAULT_ORDER} positions among those, from 0.`;
  return (
    pattern !== "" && {
      title: `Replace every ${pattern}`,
      about: "Each match of the pattern becomes one node.",
      fields: [operatorField(subject, { operands, placeholder: "The pattern's standard operator" })],
      edit(typed) {
        const operator = operatorOf(typed);
        return { edit: "replace_pattern", pattern, ...operator, op_type: operator.op_type || undefined };
      },
    }
  );
};

/** @type {Offer} */
const rename = ({ node, value, keys, name }) =>
  (node || value) && {
    title: "Rename",
    fields: [{ name: "name", label: "New name", value: name, required: true }],
    edit: (typed) => ({ edit: "rename", old: keys[0], new: typed.name }),
  };

/** @type {Offer} */
const setShape = ({ value }) =>
  Boolean(value?.is_input) &&
  value && {
    title: "Set the shape",
    fields: [
      {
        name: "dims",
        label: "Dims",
        value: value.dims?.map((dim) => dim ?? "?").join(", "),
        hint: "A number fixes an axis, and a name makes it dynamic.",
        required: true,
      },
    ],
    edit({ dims }) {
      const words = dims.replace(/^\s*\[|\]\s*$/g, "").split(",");
      const shape = words.map((word) => (/^\s*-?\d+\s*$/.test(word) ? Number(word) : word.trim()));
      return { edit: "set_dims", shapes: { [value.name]: shape.map((dim) => (dim === "?" ? null : dim)) } };
    },
  };

/** For one input, or for all the inputs of the model. @type {Offer} */
export const makeDynamic = ({ model, value }) =>
  Boolean(model || value?.is_input) && {
    title: "Make an axis dynamic",
    about: `${model ? "It applies to every input. " : ""}Constants that hold the old size are rewritten.`,
    fields: [
      { name: "axis", label: "Axis", note: value?.type, type: "number", value: "0", required: true },
      { name: "name", label: "Symbol", value: "batch", required: true },
    ],
    edit: ({ axis, name }) => ({ edit: "set_dims", dynamic: [{ axis: +axis, name, input: value?.name }] }),
  };

/** @type {Offer} */
const setInputValue = ({ value }) =>
  Boolean(value?.is_input) &&
  value && {
    title: "Make it a constant",
    about: "Each If that the value decides is replaced by the branch that it takes.",
    fields: [{ name: "text", label: "Value", note: value.type, placeholder: "true or 1,2", required: true }],
    edit: ({ text }) => ({ edit: "set_input_values", values: { [value.name]: text } }),
  };

/** @type {Offer} */
const setType = ({ node, value, dtypes }) =>
  Boolean(!node && (value?.is_input || value?.is_output)) &&
  value && {
    title: "Change the element type",
    fields: [{ name: "type", label: "Element type", options: dtypes, value: value.dtype }],
    edit: ({ type }) => (type === value.dtype ? [] : { edit: "set_element_type", value: value.name, type }),
  };

/** @type {Offer} */
const makeNhwc = ({ value }) =>
  Boolean(value?.is_input && value.dims?.length === 4) && {
    title: "Make it NHWC",
    about: "The input then has its channels last, and a Transpose gives the model NCHW.",
    edit: () => ({ edit: "make_nhwc", input: value?.name }),
  };

/** @type {Offer} */
const addOutput = ({ node, value, keys }) =>
  Boolean(value ? value.is_in_main && !value.is_output : node) && {
    title: "Add as an output",
    about: `${value?.name ?? "Each result of the node"} becomes an output of the model.`,
    edit: () => ({ edit: "add_output", value: value?.key ?? keys[0] }),
  };

/** @type {Offer} */
const removeOutput = ({ value }) =>
  Boolean(value?.is_output) && {
    title: "Remove from the outputs",
    about: `${value?.name} is no longer an output. The nodes that make it stay.`,
    edit: () => ({ edit: "remove_output", value: value?.name }),
  };

/** @type {Offer} */
const removeNode = ({ node, keys }) => {
  const inputs = node?.inputs.filter((slot) => slot.value).map((slot) => slot.value) ?? [];
  /** @type {Field} */
  const field = { name: "input", label: "Input to pass on", options: [["", "Automatic"], ...inputs] };
  return (
    node && {
      title: "Remove the node",
      about: "Its consumers then read one of its inputs.",
      fields: inputs.length > 1 ? [field] : [],
      edit: ({ input }) => ({ edit: "remove_node", node: keys[0], input: input || undefined }),
    }
  );
};

/** @type {Offer} */
const cut = ({ keys, node, value }) => {
  if (!node && (value?.is_input || value?.is_constant)) return null;
  const [nodes, groups] = ["node", "group"].map((kind) => keys.filter((key) => kindOf(key) === kind));
  const hasNodes = nodes.length + groups.length > 0;
  /** @type {Record<string, object>} */
  const parts = {
    ...((hasNodes || keys.length > 1) && { "Only this": hasNodes ? { nodes, groups } : { between: keys } }),
    "The model up to here": { outputs: keys },
    "The model from here on": { inputs: keys },
  };
  return {
    title: "Cut the model",
    fields: [{ name: "part", label: "Keep", options: Object.keys(parts) }],
    edit: ({ part }) => ({ edit: "extract", ...parts[part] }),
  };
};

/** The menu, in its sections. */
export const PART_FORMS = [
  [setAttributes, removeAttribute, setValues, setOperand, rename],
  [makeDynamic, setShape, setType, makeNhwc, setInputValue],
  [insert, rewire, replace, replacePattern],
  [addOutput, removeOutput, removeNode, cut],
];
