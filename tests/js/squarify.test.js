import assert from "node:assert/strict";
import { test } from "node:test";
import { squarify } from "viewer/cost/squarify";

test("the example of Bruls, Huizing and van Wijk is laid out as in their paper", () => {
  const pieces = squarify([6, 6, 4, 3, 2, 2, 1], { x: 0, y: 0, w: 6, h: 4 });
  const rounded = pieces.map(({ x, y, w, h }) => [x, y, w, h].map((length) => Number(length.toFixed(2))));
  assert.deepEqual(rounded, [
    [0, 0, 3, 2],
    [0, 2, 3, 2],
    [3, 0, 1.71, 2.33],
    [4.71, 0, 1.29, 2.33],
    [3, 2.33, 1.2, 1.67],
    [4.2, 2.33, 1.2, 1.67],
    [5.4, 2.33, 0.6, 1.67],
  ]);
});
