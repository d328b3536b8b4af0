/** The forms as data, and the response of `answers/editable`, as viewer/inspector/editable.py declares it. */

/**
 * @typedef {{name: string, type: string, required: boolean, default: string, doc: string, is_dtype: boolean,
 *   is_set: boolean, value: string}} Attribute
 * @typedef {{op_type: string, domain: string, doc: string, attributes: Attribute[],
 *   operands: {name: string, option: string, doc: string}[]}} Operator
 * @typedef {{node: string, node_name: string, position: number, operand: string, doc: string, value: string,
 *   type: string, is_constant: boolean, contents: string}} Slot
 * @typedef {{op_type: string, has_schema: boolean, attributes: Attribute[], inputs: Slot[]}} NodeFacts
 * @typedef {{key: string, name: string, type: string, dtype: string, dims: (number | string | null)[] | null,
 *   is_input: boolean, is_output: boolean, is_in_main: boolean, is_constant: boolean, contents: string,
 *   consumers: Slot[]}} ValueFacts
 * @typedef {{opset: number | null, fields: Record<string, string>, metadata: Record<string, string>,
 *   symbols: string[], has_batch_norm: boolean, has_initializer_inputs: boolean}} ModelFacts
 *
 * @typedef {object} Subject What is being edited. With several keys, it has no node, value or pattern.
 * @property {readonly string[]} keys
 * @property {string} name
 * @property {string} pattern
 * @property {string[]} dtypes
 * @property {Operator[]} operators
 * @property {ModelFacts | null} model
 * @property {NodeFacts | null} node
 * @property {ValueFacts | null} value
 * @property {string[]} valueNames
 * @property {readonly string[]} [keep] The nodes that a precision check would keep in float32.
 *
 * @typedef {object} Field Without a `name`, it is only a heading or a line of text.
 * @property {string} [name]
 * @property {string} [label]
 * @property {string} [note] It stands beside the label.
 * @property {string} [hint] It stands under the control.
 * @property {string} [value]
 * @property {string} [placeholder]
 * @property {boolean} [required]
 * @property {boolean} [isCode] True if the label is a name from the model or from a schema.
 * @property {"number" | "file" | "lines"} [type]
 * @property {(string | [value: string, label: string])[]} [options] Makes it a choice.
 * @property {string[]} [suggestions]
 * @property {(value: string) => Field[]} [more] The fields that depend on this one.
 *
 * @typedef {Record<string, string>} Typed The text of each field. A file's is its name, and `npy` holds it in base64.
 * @typedef {import("viewer/backend/interface").Edit} Edit
 *
 * @typedef {object} Form
 * @property {string} title
 * @property {string} [about]
 * @property {Field[]} [fields]
 * @property {(typed: Typed) => Edit | Edit[]} edit It may throw a message for the user.
 */

export {};
