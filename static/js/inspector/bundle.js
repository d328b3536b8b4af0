/** Lists the values that the picture draws as one edge with the selected value. */

/** @import { Details, Host, Item } from "viewer/inspector/types" */

const ROWS = 12;
/** No part has a key that starts like this. */
const MORE = "bundle/";

/** @param {string} key @param {Host} host */
export function bundleOf(key, host) {
  return host.page?.stage.picture?.bundleOf(key) ?? [];
}

/**
 * Adds a section to a value's details. A bundle depends on the view, so the server's panel cannot list it.
 * @param {Details} details @param {Host} host
 * @returns {Promise<[Details, Host]>} The host also answers for the section's further rows.
 */
export async function withBundle(details, host) {
  const keys = bundleOf(details.key, host);
  if (!keys.length || details.sections.some(({ id }) => id === "cache")) return [details, host];

  /** @param {number} start @returns {Promise<Item[]>} */
  async function rowsFrom(start) {
    const stop = start + ROWS;
    const items = await Promise.all(keys.slice(start, stop).map((key) => rowOf(key, host)));
    return stop < keys.length
      ? [...items, { type: "more", key: MORE + stop, count: keys.length - stop }]
      : items;
  }
  const section = { id: "bundle", title: "Bundle", count: keys.length, open: true, items: await rowsFrom(0) };
  /** @param {string} key */
  const answer = async (key) =>
    key.startsWith(MORE) ? { items: await rowsFrom(Number(key.slice(MORE.length))) } : host.details(key);
  return [
    { ...details, sections: details.sections.toSpliced(1, 0, section) },
    { ...host, details: answer },
  ];
}

/** @param {string} key @param {Host} host @returns {Promise<Item>} */
async function rowOf(key, host) {
  /** @type {Details} */
  const { name, sections } = await host.details(key);
  const [type] = sections[0].items;
  const { text, tag, note } = type.type === "fact" ? type : {};
  return { type: "entry", link: { name, key }, detail: text, note: note && `${tag} shape, ${note}` };
}
