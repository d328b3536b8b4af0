/** The list of hits, under their modules. */

import { headingOf, homeOf } from "viewer/find/headings";
import { hitName } from "viewer/find/hit_names";
import { isGroup, isNode, isValue, KIND, plain } from "viewer/find/model_index";
import { listText } from "viewer/find/query";
import { VirtualList } from "viewer/find/virtual_list";
import { h } from "viewer/shell/dom";
import { counted } from "viewer/text/figures";
import { columnsIn } from "viewer/text/siblings";

/** @import { ModelIndex } from "viewer/find/model_index" */
/** @import { Search } from "viewer/find/search" */

const [HEADING_PADDING_PX, HEADING_LINE_PX, HIT_PX] = [10, 16, 38];
const [HIT_PADDING_PX, FEWEST_COLUMNS] = [40, 20];
/** @type {Record<string, string>} */
const NOUNS = {
  [KIND.graph]: "graph",
  [KIND.function]: "function",
  [KIND.run]: "repeated",
  [KIND.input]: "input",
  [KIND.weight]: "weight",
  [KIND.undefined]: "undefined",
};
const EXAMPLES = [
  ["layers.17 softmax", "names and modules"],
  ["op:Conv", "an operator"],
  ["dtype:int64", "a type"],
  ["shape:768", "a dimension"],
  ["attr:axis=1", "an attribute"],
  ["value:1e-5", "a constant"],
  ["/_(q|k)$/", "a regular expression"],
];

/** Builds the help text for the search syntax. */
export const syntax = () =>
  h(
    "dl",
    { class: "find-syntax" },
    EXAMPLES.map(([example, meaning]) => [h("dt", null, example), h("dd", null, meaning)]),
  );

export class Results {
  #list = new VirtualList({ id: "hits", role: "listbox", "aria-label": "Search results", tabindex: -1 });
  #message = h("div", { class: "find-message" });
  #all = h("button", { class: "find-all", type: "button", hidden: true });
  element = h("section", { class: "find-pane", hidden: true }, this.#message, this.#all, this.#list.element);
  /** @type {Search | undefined} */
  #search;
  /** The offset of each hit, including its heading if it has one, followed by the total height. */
  #tops = [0];
  #width = 0;
  #choose;

  /** @param {(position: number) => void} choose @param {() => void} selectAll */
  constructor(choose, selectAll) {
    this.#all.addEventListener("click", selectAll);
    this.#choose = choose;
    // The search field keeps the focus, so that Enter and the arrow keys still step through the hits.
    this.#list.element.addEventListener("mousedown", (event) => event.preventDefault());
  }

  /** @param {string} text @param {boolean} [withSyntax] */
  say(text, withSyntax = false) {
    this.#message.replaceChildren(h("p", null, text), withSyntax ? syntax() : "");
    this.#message.hidden = false;
    this.#all.hidden = this.#list.element.hidden = true;
  }

  /** @param {ModelIndex} index @param {Search} search @param {number} current A position in the hits, or -1. */
  show(index, search, current) {
    const { hits } = search;
    const isNew = search !== this.#search;
    if (isNew) this.#tops = [0];
    this.#search = search;
    const tops = this.#tops;
    const isHeaded = (/** @type {number} */ at) =>
      !at || homeOf(index, hits[at]) !== homeOf(index, hits[at - 1]);
    const headingAt = (/** @type {number} */ at) =>
      isHeaded(at) ? headingOf(index, homeOf(index, hits[at])) : [];
    for (let at = tops.length - 1; at < hits.length; at++) {
      const { length } = headingAt(at);
      tops.push(tops[at] + HIT_PX + (length && HEADING_PADDING_PX + length * HEADING_LINE_PX));
    }
    this.#message.hidden = true;
    this.#list.element.hidden = false;
    this.#width ||= this.#list.element.clientWidth;
    this.#all.hidden = hits.length < 2;
    this.#all.textContent = search.isDone ? `Select all ${hits.length.toLocaleString("en")}` : "Select all";
    const render = (/** @type {number} */ at) => {
      const heading = headingAt(at);
      const lines = heading.map((line) => h("div", null, h("bdi", null, line)));
      return h(
        "div",
        {
          id: `hit-${at}`,
          role: "option",
          "aria-selected": String(at === current),
          "aria-posinset": at + 1,
          "aria-setsize": search.isDone ? hits.length : -1,
        },
        lines.length > 0 && h("div", { class: "hit-module", title: heading.join(" › ") }, lines),
        this.#hit(index, search, at),
      );
    };
    this.#list.show({ count: hits.length, top: (at) => tops[at], render }, current);
    if (isNew || current >= 0) this.#list.reveal(Math.max(current, 0));
  }

  /** @param {ModelIndex} index @param {Search} search @param {number} at */
  #hit(index, search, at) {
    const entry = search.hits[at];
    const [kind, name] = [index.kinds[entry], index.names[entry]];
    const { note = "" } = index.factsOf(entry);
    const tag = NOUNS[kind] ?? (note || "module");
    const room = Math.max(columnsIn(this.#width - HIT_PADDING_PX) - tag.length, FEWEST_COLUMNS);
    const label = hitName(index, search.hits, at, room);
    const reasons = search.explain(entry).reasons.filter((reason) => reason !== tag);
    const isShown = (/** @type {string} */ word) => plain(`${label}\n${tag}`).includes(word);
    const isNamed = search.words.some((word) => !isShown(word) && plain(name).includes(word));
    const why = reasons.join(" · ") || (isNamed && !isGroup(kind) ? name : described(index, entry));
    return h(
      "div",
      { class: "hit", title: name, onclick: () => this.#choose(at) },
      h("span", { class: "hit-name" }, h("bdi", null, emphasised(label, search.words))),
      h("span", { class: "hit-tag" }, tag !== label && emphasised(tag, search.words)),
      h(
        "span",
        { class: why === name ? "hit-why hit-path" : "hit-why", title: why },
        h("bdi", null, emphasised(why, search.words)),
      ),
    );
  }
}

/**
 * Returns the size of a group, the type of a value, or the type of a node's first output.
 * @param {ModelIndex} index @param {number} entry
 */
function described(index, entry) {
  if (isGroup(index.kinds[entry])) {
    let count = 0;
    for (let inner = entry; inner < index.ends[entry]; inner++) count += Number(isNode(index.kinds[inner]));
    return counted(count, "node");
  }
  const value = isNode(index.kinds[entry]) && index.outputsEnd(entry) > entry + 1 ? entry + 1 : entry;
  const { note = "", elements } = isValue(index.kinds[value]) ? index.factsOf(value) : {};
  return elements ? `${note} = ${listText(elements)}` : note;
}

/** @param {string} text @param {string[]} words */
function emphasised(text, words) {
  const lower = plain(text);
  const spans = words.map((word) => [lower.indexOf(word), word.length]).filter(([start]) => start >= 0);
  const parts = [];
  let done = 0;
  for (const [start, length] of spans.sort(([one], [other]) => one - other)) {
    if (start < done) continue;
    parts.push(text.slice(done, start), h("mark", null, text.slice(start, start + length)));
    done = start + length;
  }
  return [...parts, text.slice(done)];
}
