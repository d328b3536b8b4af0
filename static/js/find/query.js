/** Reads what was typed as terms, each with a test. A new `field:` is one row in FIELDS. */

import { isNode, isValue, plain } from "viewer/find/model_index";

/** @import { Facts, ModelIndex } from "viewer/find/model_index" */

/**
 * A test returns the reason why the facts match, or "" if they do not match.
 * @typedef {(facts: Facts) => string} Test
 *
 * @typedef {object} Term
 * @property {(entry: number) => boolean} [named] Whether the entry's name, operator or class matches.
 * @property {Test} [node] The test for a node.
 * @property {Test} [value] The test for a value, or for a node's outputs.
 * @property {string} [word] What to emphasise in a name.
 *
 * @typedef {{field: string, text: string, isPattern: boolean, isFinished: boolean}} Token
 * @typedef {{names: Uint8Array, notes: Uint8Array}} Matched
 *   Where a regular expression matches, by entry and by facts.
 */

const TOKEN =
  /(?:(op|dtype|shape|attr|value):)?(?:\/((?:\\.|[^/\\])+)\/(?=\s|$)|((?:"[^"]*"?|\[[^\]]*\]?|\S)*))(\s*)/giy;
const NUMBER = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;
const INTEGER = /^-?\d+$/;
const MOST_ELEMENTS_SHOWN = 8;

/** @param {string} query @returns {Token[]} */
export function tokensOf(query) {
  const tokens = [...query.trimStart().matchAll(TOKEN)].map(([, field = "", pattern, text, gap]) => {
    const isPattern = pattern !== undefined && /^(op)?$/i.test(field);
    return {
      field: field.toLowerCase(),
      text: pattern ?? text.replaceAll('"', ""),
      isPattern,
      isFinished: gap !== "",
    };
  });
  return tokens.filter(({ text }) => text);
}

/** @type {Record<string, (text: string, index: ModelIndex) => Term>} */
const FIELDS = {
  op(text, index) {
    const short = (/** @type {string} */ note) => note.slice(note.lastIndexOf(".") + 1);
    const wanted = choice(text, index, isNode, ({ note = "" }) => [note, short(note)]);
    return { node: (facts) => (wanted(facts) ? (facts.note ?? "") : "") };
  },
  dtype(text, index) {
    const wanted = choice(spelledOut(text), index, isValue, ({ dtype = "" }) => [dtype]);
    return { value: (facts) => (wanted(facts) ? (facts.note ?? "") : "") };
  },
  shape(text) {
    const wanted = listOf(text.replace(/(?<=[\d*?])[x×](?=[\d*?])/g, ","));
    /** @param {string} dim @param {string} asked */
    const same = (dim, asked) =>
      asked === "*" || dim === asked || (!INTEGER.test(asked) && dim.toLowerCase().includes(asked));
    return { value: ({ dims, note = "" }) => (dims && holds(dims, wanted, same) ? note : "") };
  },
  attr(text) {
    const [, name, value] = /^([^=]*)=?(.*)$/s.exec(text) ?? [];
    const wanted = { ...listOf(value), isWhole: !value.startsWith("[") || value.endsWith("]") };
    /** @param {string} own @param {string} asked */
    const same = (own, asked) => sameElement(own, asked) || own === spelledOut(asked);
    /** @param {[string, string[]]} attribute */
    const matches = ([own, elements]) =>
      value
        ? (!name || own.toLowerCase() === name) && holds(elements, wanted, same)
        : own.toLowerCase().startsWith(name);
    return { node: ({ attributes }) => attributeText(attributes?.find(matches)) };
  },
  value(text) {
    const wanted = listOf(text);
    /** @param {string} element @param {string} asked */
    const same = (element, asked) =>
      sameElement(element, asked) || (!NUMBER.test(asked) && element.toLowerCase().includes(asked));
    return {
      value: ({ elements }) => (elements && holds(elements, wanted, same) ? `= ${listText(elements)}` : ""),
    };
  },
};

/** @type {Record<string, string>} */
const DTYPES = { f: "float", bf: "bfloat", i: "int", u: "uint" };

/** Expands short names of element types, such as f16. @param {string} text */
const spelledOut = (text) => text.replace(/\b(b?f|i|u)p?(?=\d)/g, (_, head) => DTYPES[head]);

/** @param {Token} token @param {ModelIndex} index @param {Matched} [matched] @returns {Term} */
export function termOf({ field, text, isFinished }, index, matched) {
  const { about, facts } = index.columns;
  if (matched && field) {
    const notes = new Set(facts.filter((_, at) => matched.notes[at]));
    return { node: (own) => (notes.has(own) ? (own.note ?? "") : "") };
  }
  if (matched) {
    return {
      named: (entry) =>
        matched.names[entry] === 1 || (matched.notes[about[entry]] === 1 && !isValue(index.kinds[entry])),
    };
  }
  const lower = text.toLowerCase();
  if (field) return FIELDS[field](lower, index);

  const word = plain(text);
  // "layers.1 softmax" means layer 1, and not layer 17 too.
  const has =
    isFinished && /\d$/.test(word) ? hasWholeNumber : (/** @type {string} */ own) => own.includes(word);
  /** @type {Term} */
  const term = { word, named: (entry) => has(index.words[entry], word) };
  if (NUMBER.test(text) || text.startsWith("[")) term.value = FIELDS.value(lower, index).value;
  if (NUMBER.test(text) && !INTEGER.test(text)) term.node = FIELDS.attr(`=${lower}`, index).node;
  else if (facts.some(({ classes }) => classes)) term.node = classTest(lower);
  return term;
}

/** Finds a class label: a number by its whole, and a name by any part. @param {string} text @returns {Test} */
function classTest(text) {
  return ({ classes = [] }) => {
    const found =
      classes.find((own) => own.toLowerCase() === text) ??
      (INTEGER.test(text) ? undefined : classes.find((own) => own.toLowerCase().includes(text)));
    return found === undefined ? "" : `class ${found}`;
  };
}

/** @param {string} text @param {string} word */
function hasWholeNumber(text, word) {
  for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + 1)) {
    const next = text.charCodeAt(at + word.length);
    if (!(next >= 48 && next <= 57)) return true;
  }
  return false;
}

/** @type {WeakMap<ModelIndex, Map<unknown, Set<string>>>} */
const vocabularies = new WeakMap();

/**
 * Matches any of several comma-separated names. A name that the model has must match exactly, so that Conv
 * does not find ConvTranspose. Any other name is treated as partly typed.
 * @param {string} text @param {ModelIndex} index @param {(kind: string) => boolean} isOwner
 * @param {(facts: Facts) => string[]} namesOf
 */
function choice(text, index, isOwner, namesOf) {
  const byOwner = vocabularies.get(index) ?? new Map();
  vocabularies.set(index, byOwner);
  const spellings = (/** @type {Facts} */ facts) => namesOf(facts).map((name) => name.toLowerCase());
  if (!byOwner.has(isOwner)) {
    const { about, facts } = index.columns;
    const used = new Set(about.filter((_, entry) => isOwner(index.kinds[entry])));
    byOwner.set(isOwner, new Set([...used].flatMap((at) => spellings(facts[at]))));
  }
  const known = byOwner.get(isOwner);
  const asked = text.split(",").filter(Boolean);
  return (/** @type {Facts} */ facts) =>
    spellings(facts).some((own) =>
      asked.some((name) => (known.has(name) ? own === name : own.startsWith(name))),
    );
}

/**
 * Matches a list of numbers: `[1, 2]` must be the whole list, and `1,2` may be any consecutive part of it.
 * @param {string} text
 */
function listOf(text) {
  const items = text.replace(/^\[|\]$/g, "").split(",");
  return { items: items.map((item) => item.trim()).filter(Boolean), isWhole: /^\[.*\]$/s.test(text) };
}

/**
 * @param {string[]} list @param {{items: string[], isWhole: boolean}} wanted
 * @param {(own: string, asked: string) => boolean} same
 */
function holds(list, { items, isWhole }, same) {
  if (isWhole && list.length !== items.length) return false;
  for (let start = 0; start + items.length <= list.length; start++) {
    if (items.every((item, at) => same(list[start + at], item))) return true;
  }
  return false;
}

/**
 * Compares numbers by value and to the typed precision, so 0.7071 finds 0.70710677.
 * @param {string} own @param {string} asked
 */
function sameElement(own, asked) {
  if (!NUMBER.test(asked)) return own.toLowerCase() === asked;
  // They are compared as text, because a double cannot distinguish large integers.
  if (INTEGER.test(own) && INTEGER.test(asked)) return own === asked;
  if (!NUMBER.test(own)) return false;
  return (
    Number(own) === Number(asked) || (/\.\d{3,}$/.test(asked) && !/e/.test(own) && own.startsWith(asked))
  );
}

/** @param {string[]} elements */
export function listText(elements) {
  if (elements.length === 1) return elements[0];
  const more = elements.length > MOST_ELEMENTS_SHOWN ? ", …" : "";
  return `[${elements.slice(0, MOST_ELEMENTS_SHOWN).join(", ")}${more}]`;
}

/** @param {[string, string[]] | undefined} attribute */
function attributeText(attribute) {
  if (!attribute) return "";
  const [name, elements] = attribute;
  return elements.length ? `${name} = ${listText(elements)}` : name;
}
