/** Shortens a name by cutting what it shares with its siblings. viewer/diagram/siblings.py has the same rule. */

/** A number stays with the word before it, as in `layers.3`. */
const BOUNDARY = /(?<=[^/])(?=\/|\.[^0-9]|_output_[0-9]+$)/;
const MOST_PARTS = 32;
/** The width of a character of the monospace font at 12 pixels. */
const CHARACTER_PX = 7.3;

/** Returns how many characters of a name fit in a width. @param {number} pixels */
export const columnsIn = (pixels) => Math.floor(pixels / CHARACTER_PX);

/** Names that are shown together. They are read only when one of them does not fit. */
export class Siblings {
  /** @type {Map<string, Set<string>>} The parts that follow each start of a name. */
  #following = new Map();
  /** @type {Map<string, number>} The number of names that have each part. */
  #counts = new Map();
  #names;

  /** @param {() => Iterable<string>} names */
  constructor(names) {
    this.#names = names;
  }

  /**
   * Cuts parts until the name fits. The parts at which it differs go last, and common parts before rare ones.
   * @param {string} name @param {number} room In characters.
   */
  shorten(name, room) {
    if ([...name].length <= room) return name;
    if (!this.#following.size) this.#read();
    const parts = partsOf(name);
    const ranked = parts.map((part, at) => ({
      at,
      differs: Number((this.#following.get(parts.slice(0, at).join(""))?.size ?? 0) > 1),
      count: this.#counts.get(part) ?? 0,
    }));
    ranked.sort((one, other) => one.differs - other.differs || other.count - one.count);
    for (const { at } of ranked.slice(0, -1)) {
      parts[at] = "…";
      const text = parts.join("").replace(/…+[/.]?/g, "…");
      if ([...text].length <= room) return text;
    }
    return withoutMiddle([...(parts[ranked[ranked.length - 1].at].replace(/^[/.]+/, "") || name)], room);
  }

  #read() {
    for (const name of new Set(this.#names())) {
      const parts = partsOf(name);
      let start = "";
      for (const part of [...parts, ""]) {
        this.#following.set(start, (this.#following.get(start) ?? new Set()).add(part));
        start += part;
      }
      for (const part of new Set(parts)) this.#counts.set(part, (this.#counts.get(part) ?? 0) + 1);
    }
  }
}

/** @param {string} name */
function partsOf(name) {
  const parts = name.split(BOUNDARY);
  if (parts.length <= MOST_PARTS) return parts;
  return [parts.slice(0, 1 - MOST_PARTS).join(""), ...parts.slice(1 - MOST_PARTS)];
}

/** @param {string[]} characters @param {number} room */
function withoutMiddle(characters, room) {
  if (characters.length <= room) return characters.join("");
  const head = room >> 1;
  return [...characters.slice(0, head), "…", ...characters.slice(characters.length - (room - 1 - head))].join(
    "",
  );
}
