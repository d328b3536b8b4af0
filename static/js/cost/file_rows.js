/** The rows of the CSV files that add up to a model's files, as viewer/cost/file_rows.py builds them. */

/** @import { Part, WeightRow } from "viewer/cost/types" */

/**
 * Returns the leaves of the byte tree, each with the names of the parts around it.
 * @param {Part} part @param {string[]} [path] @returns {(Part & {path: string})[]}
 */
export function sizeRows(part, path = []) {
  return (part.children ?? []).flatMap((child) =>
    child.children?.length ? sizeRows(child, [...path, child.name]) : { ...child, path: path.join(" > ") },
  );
}

/**
 * Gives each weight its bytes in the files, and returns a row for all other bytes.
 * @param {WeightRow[]} weights @param {Part} root @returns {WeightRow}
 */
export function addFileBytes(weights, root) {
  /** @type {Map<string, number>} */
  const sizes = new Map();
  for (const { key, name, bytes } of sizeRows(root)) {
    const place = JSON.stringify([key, name]);
    sizes.set(place, (sizes.get(place) ?? 0) + bytes);
  }
  for (const weight of weights) {
    const place = JSON.stringify([weight.key, weight.label]);
    weight.file_bytes = sizes.get(place);
    sizes.delete(place);
  }
  const file_bytes = [...sizes.values()].reduce((sum, bytes) => sum + bytes, 0);
  const blank = { key: "", name: "", dtype: null, shape: "", parameters: 0, bytes: 0, readers: 0 };
  return { ...blank, label: "(the rest of the file)", kind: "rest", file_bytes };
}
