import assert from "node:assert/strict";
import { test } from "node:test";
import { fromFragment, sameView, toFragment, viewOf } from "viewer/state/view_state";
import { fixture } from "./fixture.js";

test("a link gives its view, and is written back unchanged", () => {
  for (const { fragment, view } of fixture("links")) {
    assert.deepEqual(viewOf(fromFragment(fragment)), view);
    assert.equal(toFragment(fromFragment(fragment)), fragment);
  }
});

test("a field that cannot be read keeps its default", () => {
  const state = fromFragment("#v=1&root=%E0&all=maybe&only=sideways,n:a&at=n:a,1,2,0&sel=n:kept");
  assert.deepEqual(state, { ...fromFragment(""), selection: "n:kept" });
});

test("neither the order of open groups nor the selection changes the view", () => {
  assert.ok(sameView({ open: ["a", "b"] }, { open: ["b", "a"], selection: "a" }));
  assert.ok(!sameView({ open: ["a"] }, { closed: ["a"] }));
});
