import assert from "node:assert/strict";
import { test } from "node:test";
import { httpBackend } from "viewer/backend/http";
import { tabsOf } from "viewer/panel/tabs";
import { capabilitiesOf, may } from "viewer/shell/capabilities";

const tabNames = (backend, isComparison) =>
  tabsOf({ backend, isComparison, can: capabilitiesOf(backend, isComparison) })
    .map(({ name }) => name)
    .join(" ");

test("a served model has every tab but Changes", () => {
  assert.equal(tabNames(httpBackend("id"), false), "overview size nodes weights findings target run profile");
});

test("a comparison starts with the tabs that are about both models", () => {
  assert.equal(tabNames(httpBackend("id"), true), "changes run overview size nodes weights");
});

test("a visitor who may only read cannot run or edit the model", (context) => {
  may.manage = false;
  context.after(() => Object.assign(may, { manage: true }));
  assert.equal(tabNames(httpBackend("id"), false), "overview size nodes weights findings target");
  assert.equal(capabilitiesOf(httpBackend("id"), false).edit, false);
});

test("standalone HTML has the tabs whose results it holds", () => {
  const backend = { isPrecomputed: true, hasQuery: (name) => name !== "bytes" };
  assert.equal(tabNames(backend, false), "overview nodes weights findings");
});
