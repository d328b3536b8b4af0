/** The response of the details route. These types must match viewer/inspector/details/items.py. */

/**
 * @typedef {{ name: string, key: string, operator?: string }} Link
 * @typedef {{ name: string, key: string, note: string }} SymbolLink
 * @typedef {{ direction: "in" | "out", word?: string, link?: Link }} Tie
 * @typedef {{ type: "fact", label: string, text?: string, link?: Link, note?: string, tag?: string,
 *   hint?: string, style?: string, rest?: string, size?: string, tensor?: string,
 *   symbols?: SymbolLink[] }} Fact
 * @typedef {{ type: "entry", label?: string, link?: Link, detail?: string, contents?: string, note?: string,
 *   tag?: string, hint?: string, ties?: Tie[], root?: string, tensor?: string, symbols?: SymbolLink[],
 *   fold?: Fold }} Entry
 * @typedef {string | { tag: string, children: Markup[], href?: string, start?: string }} Markup
 * @typedef {{ type: "prose", tree: Markup[], term?: string, note?: string }} Prose
 * @typedef {{ type: "frame", file: string, line: number, function: string, code: string }} Frame
 * @typedef {{ type: "notice", text: string, tone?: string, action?: string, is_conflict?: boolean }} Notice
 * @typedef {{ type: "fold", title: string, items: Item[] }} Fold
 * @typedef {{ type: "more", key: string, count: number }} More
 * @typedef {Fact | Entry | Prose | Frame | Notice | Fold | More} Item
 * @typedef {{ id: string, title: string, count: number | null, open: boolean, items: Item[] }} Section
 * @typedef {{ key: string, kind: string, title: string, name: string, summary: string, root: string,
 *   notices: Notice[], sections: Section[] }} Details
 */

/**
 * @typedef {object} Host
 * @property {(key: string) => Promise<any>} details
 * @property {(key: string) => void} goTo Selects a part and brings it on screen.
 * @property {(root: string) => void} enter Shows a graph or a call alone.
 * @property {(key: string) => void} [openTensor] Absent when elements cannot be read.
 * @property {(key: string) => void} [saveTensor] Present when a tensor can be downloaded but not viewed.
 * @property {import("viewer/shell/model_page").ModelPage} [page]
 *   Needed by the buttons that make an edited copy of the model.
 * @property {() => void} [addFiles] Asks for the missing data files. Absent when files cannot be added.
 */

export {};
