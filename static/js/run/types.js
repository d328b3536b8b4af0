/**
 * The report of a run. These types must match viewer/run/records.py.
 *
 * @typedef {{key: string, name: string, op_type: string}} Place
 * @typedef {Place & {body: string, iteration: number | null}} Enclosing
 * @typedef {{key: string, name: string, node: Place, path: Enclosing[], ran: boolean, iterations: number | null, iteration: number | null, note: string}} Body
 * @typedef {{key: string, name: string, type: string, holds: string}} Operand
 * @typedef {{node: Place | null, value: Place | null, message: string, inputs: Operand[], inner: Place | null, path?: Enclosing[], guessed_dims?: Record<string, number>}} Event
 * @typedef {{name: string, type: string, origin: string, is_generated: boolean}} Fed
 * @typedef {{labels: string[], rows: (number | string | boolean)[][], total_rows: number, omitted_labels: number}} Contents
 *
 * @typedef {object} Seen
 * @property {string} key
 * @property {string} name
 * @property {Place | null} node
 * @property {string} kind
 * @property {string} type
 * @property {number | string | null} min
 * @property {number | string | null} max
 * @property {number | null} mean
 * @property {number} nans
 * @property {number} infinities
 * @property {Enclosing[]} [path]
 *
 * @typedef {object} Divergence
 * @property {string} key
 * @property {string} name
 * @property {Place | null} node
 * @property {string} old_key
 * @property {string} old_name
 * @property {boolean} is_output
 * @property {"close" | "apart" | "not_comparable"} verdict
 * @property {string} note
 * @property {number | null} max_error
 * @property {number | null} relative_error
 * @property {number | null} cosine
 * @property {{rows: number, agreeing: number, row: number, old: Score[], new: Score[]} | null} [top1]
 * @property {Enclosing[]} [path]
 *
 * @typedef {object} Run
 * @property {string} runtime
 * @property {Record<string, number>} chosen_dims
 * @property {Fed[]} inputs
 * @property {Seen[]} outputs
 * @property {number} nodes
 * @property {number} nodes_run
 * @property {Event | null} failure
 * @property {Event | null} first_nan
 * @property {Event | null} first_infinity
 * @property {Event[]} masks
 * @property {Event[]} discarded
 * @property {string[]} notes
 * @property {Seen[]} values
 * @property {Body[]} [bodies]
 * @property {Record<string, Contents>} [contents]
 * @property {Record<string, Score[]>} [top]
 * @property {{inputs: string[], outputs: string[]} | null} [cache]
 *
 * @typedef {object} Layer
 * @property {Place} node
 * @property {string[]} nodes
 * @property {string} key
 * @property {string} name
 * @property {string} old_key
 * @property {string} old_name
 * @property {number | null} accumulated_error
 * @property {number | null} [own_error]
 * @property {string} [note]
 *
 * @typedef {object} Comparison
 * @property {Layer[]} [layers]
 * @property {number} tolerance
 * @property {Divergence | null} first_apart
 * @property {Divergence[]} values
 * @property {Divergence[]} outputs
 * @property {"equal" | "different" | "incomplete"} verdict
 * @property {number} input_set
 * @property {number} input_sets
 * @property {string[]} limits
 *
 * @typedef {{index: number, score: number | string, label: string}} Score
 * @typedef {{name: string, verdict: Comparison["verdict"] | null, error: number | null, trouble: string, top: Score | null}} SampleResult
 * @typedef {{name: string, node: Place | null, apart: number, mean_error: number | null, worst_error: number | null, worst_sample: string, note: string, top1_rows: number, top1_agreeing: number}} SampleErrors
 * @typedef {{shown: string, results: SampleResult[], outputs: SampleErrors[], values: SampleErrors[], ranges: {name: string, min: number, max: number, mean: number}[]}} Samples
 *
 * @typedef {{name: string, observed_error: number | null, whole_error: number | null, verdict: Divergence["verdict"], note: string}} WholeOutput
 * @typedef {{notes: string[], outputs: WholeOutput[], gap: string, not_finite: string[]}} WholeRun
 *
 * @typedef {Run & {whole?: WholeRun | null, is_one_model?: boolean} & {samples?: Samples | null, saved?: {file: string} | null} & {old: Run | null, comparison: Comparison | null}} Report
 */

export {};
