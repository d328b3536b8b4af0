import assert from "node:assert/strict";
import { test } from "node:test";
import { noteMove } from "viewer/canvas/stillness";
import { ModelIndex } from "viewer/find/model_index";

const columns = (type, name = "relu", operator = "Relu") => ({
  kinds: "gno",
  depths: [0, 1, 2],
  heads: [0, 0, -1],
  tails: [0, 1, 2],
  about: [0, 1, 2],
  texts: ["", name, "_out"],
  facts: [{}, { note: operator }, { note: type }],
  steps: { 0: "" },
  reads: [0],
  hosts: [],
  links: [],
  outputs: [2],
});

test("an index with other types reuses the tree, and one of another model does not", async () => {
  const first = await ModelIndex.from(columns("float32[n]"));
  const sized = await ModelIndex.from(columns("float32[3]"), first);
  assert.equal(sized.keys, first.keys);
  assert.equal(sized.factsOf(sized.find("v:relu_out")).note, "float32[3]");
  assert.equal(first.factsOf(2).note, "float32[n]");
  assert.equal((await ModelIndex.from(columns("", "act"), first)).find("n:act"), 1);
  assert.match((await ModelIndex.from(columns("", "relu", "Tanh"), first)).words[1], /tanh/);
});

test("the index waits while the camera moves", async (context) => {
  let now = performance.now();
  context.mock.method(performance, "now", () => now);
  noteMove();
  const index = ModelIndex.from(columns(""));
  assert.equal(
    await Promise.race([index, new Promise((resume) => setTimeout(resume, 20, "moving"))]),
    "moving",
  );
  now += 1000;
  assert.equal((await index).size, 3);
});
