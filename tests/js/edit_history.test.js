import assert from "node:assert/strict";
import { test } from "node:test";
import { entriesOf, moved, NO_EDITS, withAdded, without } from "viewer/edit/history";

const names = (history) =>
  entriesOf(history)
    .map(({ edit }) => edit.edit)
    .join("");
const adding = (history, letters) =>
  withAdded(
    history,
    [...letters].map((edit) => ({ edit })),
  );

test("edits that are added together are undone together, and a new edit ends the redo", () => {
  const three = adding(adding(NO_EDITS, "a"), "bc");
  const undone = moved(three, -1);
  assert.deepEqual([three, undone, moved(undone, 1)].map(names), ["abc", "a", "abc"]);
  const other = adding(undone, "d");
  assert.equal(names(other), "ad");
  assert.equal(moved(other, 1), other);
  assert.equal(moved(NO_EDITS, -1), NO_EDITS);
});

test("a removal takes one of two equal edits, and can be undone after storing", () => {
  const all = adding(NO_EDITS, "aba");
  const [first] = entriesOf(all);
  const fewer = without(all, [first]);
  assert.equal(names(fewer), "ba");
  assert.equal(without(fewer, [first]), fewer);
  assert.equal(names(moved(JSON.parse(JSON.stringify(fewer)), -1)), "aba");
});
