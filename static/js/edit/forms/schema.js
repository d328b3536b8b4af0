/** The fields that an operator's schema gives, and how to read them back. */

/** @import { Attribute, Field, Operator, Subject, Typed } from "viewer/edit/forms/types" */

/** @param {string} [text] */
export const linesOf = (text = "") =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

/** @param {Operator} operator */
const fullName = ({ domain, op_type }) => (domain ? `${domain}.${op_type}` : op_type);

/**
 * Builds the field for an operator, which its operands and attributes follow.
 * @param {Subject} subject
 * @param {{operands: string, first?: string, placeholder?: string}} options `operands` explains them, and
 *   `first` is the first one. With a `placeholder`, the operator is optional.
 * @returns {Field}
 */
export function operatorField(subject, { operands, first, placeholder }) {
  /** @param {string} text @returns {Field[]} */
  function more(text) {
    const schema = subject.operators.find((each) => fullName(each) === text.trim());
    if (!schema && !text.includes("."))
      return [{ hint: "For a custom operator, write its domain too, as in com.example.Plugin." }];
    /** @type {Field} */
    const lines = { name: "operands", type: "lines", note: "one on each line" };
    if (!schema) return [{ ...lines, label: "Inputs", value: first, hint: operands }, OTHER_ATTRIBUTES];
    const inputs = schema.operands.map(({ name, option, doc }, at) => ({
      ...(option === "variadic" ? lines : { name: `operand ${at}`, suggestions: subject.valueNames }),
      ...(option === "optional" && { note: option }),
      label: name,
      isCode: true,
      hint: doc,
      value: at ? "" : first,
      required: Boolean(first) && option === "single",
    }));
    return [
      { hint: schema.doc },
      ...(inputs.length ? [{ label: "Inputs", hint: operands }, ...inputs] : []),
      ...(schema.attributes.length ? [{ label: "Attributes" }] : []),
      ...schema.attributes.map((each) => attributeField(each, subject)),
    ];
  }
  const suggestions = subject.operators.map(fullName);
  return { name: "operator", label: "Operator", required: !placeholder, placeholder, suggestions, more };
}

/** @param {Attribute} attribute @param {Subject} subject @returns {Field} */
export function attributeField({ name, type, required, doc, value, is_set, is_dtype, ...rest }, { dtypes }) {
  const isHidden = is_set && !value;
  return {
    name: `attribute ${name}`,
    label: name,
    isCode: true,
    note: [
      is_dtype ? "element type" : type,
      required && "required",
      rest.default && `default ${rest.default}`,
    ]
      .filter(Boolean)
      .join(", "),
    hint: doc,
    value,
    placeholder: isHidden ? "unchanged" : "",
    required: required && !isHidden,
    suggestions: is_dtype ? dtypes : undefined,
  };
}

/** @type {Field} */
export const OTHER_ATTRIBUTES = {
  name: "attributes",
  label: "New attributes",
  type: "lines",
  note: "one on each line",
  placeholder: "axis=-1\nscale:float=2",
};

/** Reads the lines of OTHER_ATTRIBUTES. @param {Typed} typed */
export const otherAttributes = (typed) =>
  linesOf(typed.attributes).map((line) => {
    const at = line.indexOf("=");
    if (at < 1) throw new Error(`Write each attribute as NAME=VALUE, and not as "${line}".`);
    return [line.slice(0, at).trim(), line.slice(at + 1).trim()];
  });

/** Lists the fields whose names start with a word, by the rest of their names. @param {Typed} typed @param {string} word */
export const fieldsOf = (typed, word) =>
  Object.entries(typed)
    .filter(([name]) => name.startsWith(`${word} `))
    .map(([name, text]) => [name.slice(word.length + 1), text.trim()]);

/** Reads what `operatorField` holds. @param {Typed} typed */
export function operatorOf(typed) {
  const name = typed.operator.trim();
  const dot = name.lastIndexOf(".");
  const inputs = [...fieldsOf(typed, "operand").map(([, text]) => text), ...linesOf(typed.operands)];
  const attributes = [...fieldsOf(typed, "attribute").filter(([, text]) => text), ...otherAttributes(typed)];
  return {
    op_type: name.slice(dot + 1),
    domain: name.slice(0, Math.max(dot, 0)),
    inputs: inputs.slice(0, inputs.findLastIndex(Boolean) + 1),
    attributes: Object.fromEntries(attributes),
  };
}
