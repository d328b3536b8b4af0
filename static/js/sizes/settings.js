/** Sizes as people type them: `batch = 1, sequence = 128`, `image = 1,3,224,224`, `(1, 3, 224, 224)` or `sr = 16000`. */

/** @import { DynamicDims, Sizes } from "viewer/backend/interface" */

/** @type {Sizes} */
export const NO_SIZES = { dims: [], shapes: [], inputValues: [] };

const NAMES_LISTED = 8;
const BARE_SHAPE = /^[[(]?\s*\d[\d\s,x×]*[\])]?$/;
const SIZE = /^[[(x×]?\s*(\d+)(?=$|[\s,;\])]|[x×]\s*\d)[\s,;\])]*/;
const ELEMENT = /^[[(]?\s*(true|false|nan|[-+]?(?:inf|[\d.]+(?:e[-+]?\d+)?))(?=$|[\s,;\])])[\s,;\])]*/i;

/** @param {Sizes} sizes */
export const isSet = ({ dims, shapes, inputValues }) => dims.length + shapes.length + inputValues.length > 0;

/** @param {Sizes} one @param {Sizes} other */
export function sameSizes(one, other) {
  /** @param {Sizes} sizes */
  const text = ({ dims, shapes, inputValues }) =>
    JSON.stringify([dims, shapes, inputValues].map((settings) => settings.toSorted()));
  return text(one) === text(other);
}

/** Splits a setting into its name and its numbers. A name may contain "=". @param {string} setting */
export function partsOf(setting) {
  const at = setting.lastIndexOf("=");
  return at < 0 ? [setting, ""] : [setting.slice(0, at), setting.slice(at + 1).replaceAll("x", ",")];
}

/**
 * Writes sizes as text. A shape is in brackets, so that `1,512` does not look like one number.
 * @param {Sizes} sizes
 */
export const sizesText = ({ dims, shapes, inputValues }) =>
  [
    ...inputValues.map(partsOf).map(([name, value]) => `${name} = ${value.replace(/[[\]]/g, "")}`),
    ...dims.map((setting) => partsOf(setting).join(" = ")),
    ...shapes.map(partsOf).map(([name, sizes]) => `${name} = [${(sizes.match(/\d+/g) ?? []).join(", ")}]`),
  ].join(", ");

/**
 * Parses typed sizes, or throws an error for the user. A name can contain any character, so the model's names
 * guide the parser. An input that takes both a value and a shape has its shape in brackets.
 * @param {string} text @param {DynamicDims} dynamicDims
 * @returns {Sizes}
 */
export function readSizes(text, dynamicDims) {
  const [symbols, inputs, small] = [dynamicDims.symbols, dynamicDims.inputs, dynamicDims.values].map((all) =>
    all.map(({ name }) => name),
  );
  const names = [...symbols, ...inputs, ...small].sort((one, other) => other.length - one.length);
  let rest = withName(text.trim(), dynamicDims);
  const nextName = () => names.find((name) => rest.startsWith(name) && /^\s*=/.test(rest.slice(name.length)));
  const [dims, shapes, values] = [new Map(), new Map(), new Map()];
  while (rest) {
    const name = nextName();
    if (name === undefined) throw new Error(whyUnread(rest, symbols, [...new Set([...inputs, ...small])]));
    rest = rest.slice(name.length).replace(/^\s*=\s*/, "");
    const isList = /^[[(]/.test(rest);
    const isValue = small.includes(name) && !(isList && inputs.includes(name));
    const numbers = [];
    do {
      const number = (isValue ? ELEMENT : SIZE).exec(rest);
      if (!number) break;
      numbers.push(number[1]);
      rest = rest.slice(number[0].length);
    } while (nextName() === undefined);
    if (isValue) {
      if (!numbers.length || /^[^=]+$/.test(rest))
        throw new Error(`${name} takes true, false, a number or a list of them.`);
      values.set(name, `${name}=${numbers.join(",").toLowerCase()}`);
      continue;
    }
    const isShape = inputs.includes(name) && (isList || numbers.length > 1 || !symbols.includes(name));
    if (isShape ? !numbers.length || /^[^=]+$/.test(rest) : numbers.length !== 1)
      throw new Error(
        `${name} takes ${isShape ? "a whole number for each axis" : "one whole number"}, from 0.`,
      );
    (isShape ? shapes : dims).set(name, `${name}=${numbers.join("x")}`);
  }
  return { dims: [...dims.values()], shapes: [...shapes.values()], inputValues: [...values.values()] };
}

/** Gives a shape without a name to the model's only input. @param {string} text @param {DynamicDims} dynamicDims */
function withName(text, { inputs }) {
  const needed = inputs.filter((input) => !input.default).map(({ name }) => name);
  if (!BARE_SHAPE.test(text) || !needed.length) return text;
  if (needed.length === 1) return `${needed[0]} = [${text.replace(/[[\]()]/g, "")}]`;
  throw new Error(
    `Say which input has this shape, as in ${needed[0]} = ${text}. The inputs are ${listed(needed)}.`,
  );
}

/** @param {string} rest @param {string[]} symbols @param {string[]} inputs */
function whyUnread(rest, symbols, inputs) {
  const name = /^([^=]+?)\s*=/.exec(rest)?.[1];
  if (!name) return `“${rest}” is not a size. Write a name, then =, then its number or numbers.`;
  const known = symbols.length ? `Its symbols are ${listed(symbols)}` : `Its inputs are ${listed(inputs)}`;
  return `This model has no symbol or input called “${name}”. ${inputs.length ? `${known}.` : ""}`;
}

/** @param {string[]} names */
const listed = (names) =>
  names.slice(0, NAMES_LISTED).join(", ") + (names.length > NAMES_LISTED ? ", …" : "");
