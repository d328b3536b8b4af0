/**
 * The results of the queries "overview", "bytes" and "tables", as viewer/cost/ defines them. Null means
 * unknown.
 */

/**
 * @typedef {{reason: string, count: number, operators: string[], keys: string[]}} Gap
 * @typedef {{value: number | null, at_least: number, gaps: Gap[], set_dims: string[], set_shapes: string[], notes: string[]}} Total
 * @typedef {{name: string, key: string, axis: number | null, is_input: boolean}} AxisUse
 * @typedef {{name: string, size: number | null, uses: AxisUse[]}} DynamicAxis
 * @typedef {{dtype: string, tensors: number, parameters: number, bytes: number}} Precision
 *
 * @typedef {object} OperatorRow
 * @property {string} op_type
 * @property {string} domain
 * @property {number | null} opset
 * @property {number | null} version
 * @property {boolean} is_function
 * @property {number} count
 * @property {number} in_functions
 * @property {number | null} macs
 * @property {number | null} assumed_macs
 *
 * @typedef {object} Assumed
 * @property {Record<string, number>} dims
 * @property {string[]} chosen
 * @property {Total} macs
 * @property {Total} peak_activation_bytes
 * @property {string | null} peak_key
 * @property {string | null} formula
 *
 * @typedef {object} Phase
 * @property {"prefill" | "decode"} name
 * @property {number} new_tokens
 * @property {number} past_tokens
 * @property {Record<string, number>} dims
 * @property {Record<string, string>} input_values
 * @property {Total} macs
 * @property {Total} peak_activation_bytes
 *
 * @typedef {object} Overview
 * @property {number} file_bytes
 * @property {number} total_bytes
 * @property {number} nodes
 * @property {number} parameters
 * @property {number} generated_parameters
 * @property {number} weight_bytes
 * @property {Precision[]} precisions
 * @property {OperatorRow[]} operators
 * @property {boolean} [has_opsets] False if the nodes are not ONNX operators.
 * @property {DynamicAxis[]} dynamic_axes
 * @property {Total} macs
 * @property {Total} peak_activation_bytes
 * @property {string | null} peak_key
 * @property {Assumed | null} assumed
 * @property {Phase[]} phases
 * @property {{bytes_per_token: number | null} | null} kv_cache
 *
 * @typedef {{name: string, kind: string, bytes: number, key?: string, detail?: string, children?: Part[]}} Part
 * @typedef {{root: Part, by_kind: Record<string, number>, files: Part[], notes: string[]}} Bytes
 *
 * @typedef {object} NodeRow
 * @property {string} key
 * @property {string} name
 * @property {string} op_type
 * @property {string} domain
 * @property {string} module
 * @property {string | null} inside
 * @property {string | null} dtype
 * @property {string} shape
 * @property {number} parameters
 * @property {number} weight_bytes
 * @property {number | null} macs
 * @property {number | null} activation_bytes
 * @property {number} own_parameters
 * @property {number} own_weight_bytes
 * @property {number | null} own_macs
 *
 * @typedef {object} WeightRow
 * @property {string} key
 * @property {string} name
 * @property {string} label
 * @property {string} kind
 * @property {string | null} dtype
 * @property {string} shape
 * @property {number} parameters
 * @property {number | null} bytes
 * @property {number} readers
 * @property {number} [file_bytes] Added by the page for the CSV file.
 *
 * @typedef {{dims: Record<string, number>, nodes: Record<string, (number | null)[]>}} AssumedRows
 * @typedef {{nodes: NodeRow[], weights: WeightRow[], notes: string[], assumed: AssumedRows | null, unlisted: NodeRow | null}} Tables
 */

export {};
