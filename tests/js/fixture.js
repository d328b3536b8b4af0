import { readFileSync } from "node:fs";

/** Reads a file of test cases. test_javascript.py gives the figures and CSV cases to the Python code too. */
export const fixture = (name) => JSON.parse(readFileSync(new URL(`fixtures/${name}.json`, import.meta.url)));
