import assert from "node:assert/strict";
import { test } from "node:test";
import { readSizes, sizesText } from "viewer/sizes/settings";

const named = (...names) => names.map((name) => ({ name }));
const MODEL = { symbols: named("batch", "a=b, c"), inputs: named("image"), values: [] };

test("typed sizes are read, and are read again as they are shown", () => {
  for (const [text, dims, shapes] of [
    ["", [], []],
    ["batch=1; batch = 2", ["batch=2"], []],
    ["image = 1,3,224,224, batch=4", ["batch=4"], ["image=1x3x224x224"]],
    ["image=1x3", [], ["image=1x3"]],
    ["image = (1, 3, 48, 320), batch=4", ["batch=4"], ["image=1x3x48x320"]],
    ["(1,3,48,320)", [], ["image=1x3x48x320"]],
    ["1,3,48,320", [], ["image=1x3x48x320"]],
    ["(5,)", [], ["image=5"]],
    ["a=b, c = 7", ["a=b, c=7"], []],
  ]) {
    assert.deepEqual(readSizes(text, MODEL), { dims, shapes, inputValues: [] });
    assert.deepEqual(readSizes(sizesText({ dims, shapes, inputValues: [] }), MODEL), {
      dims,
      shapes,
      inputValues: [],
    });
  }
});

test("a mistake gets a message that names it", () => {
  assert.throws(
    () => readSizes("btach=1", MODEL),
    /no symbol or input called “btach”. Its symbols are batch/,
  );
  assert.throws(() => readSizes("1,3", { ...MODEL, inputs: named("a", "b") }), /as in a = 1,3/);
  assert.throws(() => readSizes("batch=-1", MODEL), /batch takes one whole number/);
  assert.throws(() => readSizes("image=1,n", MODEL), /a whole number for each axis/);
});
