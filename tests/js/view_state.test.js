import assert from "node:assert/strict";
import { test } from "node:test";
import { changed, fromFragment, sameView, selectedKeys, toFragment, viewOf } from "viewer/state/view_state";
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

test("several selected parts keep their order, until another part is selected", () => {
  const fragment = "#v=1&sel=n:a&selected=v:z%2C1,n:a";
  const state = fromFragment(fragment);
  assert.deepEqual(selectedKeys(state), ["v:z,1", "n:a"]);
  assert.equal(toFragment(state), fragment);
  assert.deepEqual(selectedKeys(changed(state, { selection: "v:z,1" })), ["v:z,1", "n:a"]);
  assert.equal(toFragment(changed(state, { selection: "n:b" })), "#v=1&sel=n:b");
  assert.deepEqual(selectedKeys(fromFragment("#v=1&sel=n:a,b")), ["n:a,b"]);
  assert.equal(fromFragment("#v=1&selected=n:a,n:b").selection, "n:a");
});
