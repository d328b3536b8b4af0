import assert from "node:assert/strict";
import { test } from "node:test";
import {
  bytesText,
  counted,
  countText,
  listText,
  numberText,
  shareText,
  timeText,
} from "viewer/text/figures";
import { fixture } from "./fixture.js";

const cases = fixture("figures");

for (const [name, format] of Object.entries({ count: countText, bytes: bytesText, time: timeText }))
  test(`${name} has three digits and a unit`, () => {
    for (const [number, text] of cases[name]) assert.equal(format(number), text);
  });

test("a count has its noun", () => {
  for (const [count, noun, text] of cases.counted) assert.equal(counted(count, noun), text);
});

test("a long list is cut", () => {
  for (const [length, most, text] of cases.list)
    assert.equal(
      listText(
        Array.from({ length }, (_, at) => `${at}`),
        most,
      ),
      text,
    );
});

test("a share is never rounded to none or to all", () => {
  const shares = [0, 1, 3333, 9999, 10000].map((part) => shareText(part, 10000));
  assert.deepEqual(shares, ["0%", "<0.1%", "33.3%", ">99.9%", "100%"]);
  assert.equal(shareText(0, 0), "0%");
});

test("a value of a run keeps whole numbers exact", () => {
  const texts = [1234567, 1.23456, 0.00001234, "NaN"].map((number) => numberText(number));
  assert.deepEqual(texts, ["1234567", "1.235", "1.23e-5", "NaN"]);
  const large = [20240102, -(2 ** 53 - 1), 123456.75, 3.4e38].map((number) => numberText(number));
  assert.deepEqual(large, ["20240102", "-9007199254740991", "123456.8", "3.40e+38"]);
});
