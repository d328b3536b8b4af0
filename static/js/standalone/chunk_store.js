/** Reads the tables that viewer/export/standalone/chunks.py writes. */

/** @typedef {(name: string) => Response} Unpack */

const CHUNKS_KEPT = 8;

export class ChunkStore {
  /** @type {Promise<Map<string, [chunk: number, line: number]>> | undefined} */
  #places;
  /** @type {Map<number, Promise<string[]>>} The most recently used comes last. */
  #chunks = new Map();
  #unpack;
  #name;
  #keyText;

  /**
   * @param {Unpack} unpack @param {string} name @param {(key: any) => string} [keyText] Converts a key to text. Equal keys must give equal text.
   */
  constructor(unpack, name, keyText = String) {
    this.#unpack = unpack;
    this.#name = name;
    this.#keyText = keyText;
  }

  /**
   * Returns the value for a key, or undefined if there is none.
   * @param {unknown} key @returns {Promise<any>}
   */
  async get(key) {
    this.#places ??= this.#readKeys();
    const place = (await this.#places).get(this.#keyText(key));
    return place && JSON.parse((await this.#lines(place[0]))[place[1]]);
  }

  async #readKeys() {
    /** @type {unknown[][]} */
    const chunks = await this.#unpack(this.#name).json();
    const places = new Map();
    for (const [chunk, keys] of chunks.entries())
      for (const [line, key] of keys.entries()) places.set(this.#keyText(key), [chunk, line]);
    return places;
  }

  /** @param {number} chunk */
  #lines(chunk) {
    const read = async () => (await this.#unpack(`${this.#name}-${chunk}`).text()).split("\n");
    const lines = this.#chunks.get(chunk) ?? read();
    this.#chunks.delete(chunk);
    this.#chunks.set(chunk, lines);
    if (this.#chunks.size > CHUNKS_KEPT) this.#chunks.delete([...this.#chunks.keys()][0]);
    return lines;
  }
}
