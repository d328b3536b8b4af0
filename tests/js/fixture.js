import { readFileSync } from "node:fs";

/** Reads cases that test_javascript.py also gives to the Python code. */
export const fixture = (name) => JSON.parse(readFileSync(new URL(`fixtures/${name}.json`, import.meta.url)));
