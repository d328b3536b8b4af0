import assert from "node:assert/strict";
import { test } from "node:test";
import { Siblings } from "viewer/text/siblings";
import { fixture } from "./fixture.js";

test("a long name loses what it shares with its siblings", () => {
  const { names, cases } = fixture("siblings");
  const siblings = new Siblings(() => names);
  for (const [name, room, text] of cases) assert.equal(siblings.shorten(name, room), text);
});
