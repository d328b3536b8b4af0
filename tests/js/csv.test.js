import assert from "node:assert/strict";
import { test } from "node:test";
import { csvField, csvFile } from "viewer/text/csv";
import { fixture } from "./fixture.js";

test("cells are escaped as in Python", () => {
  for (const [cell, field] of fixture("csv")) assert.equal(csvField(cell), field);
});

test("a semicolon does not start a cell", () => assert.equal(csvField("a;=1"), '"a;=1"'));

test("the file starts with a byte order mark", async () => {
  const bytes = await csvFile([
    ["a", "b"],
    [1, null],
  ]).arrayBuffer();
  assert.equal(Buffer.from(bytes).toString(), "\ufeffa,b\r\n1,\r\n");
});
