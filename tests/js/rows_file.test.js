import assert from "node:assert/strict";
import { test } from "node:test";
import { looksLikeRows } from "viewer/run/rows_file";

const TABLE = [{ name: "X", shape: "[N, 3]" }];
const COLUMNS = ["age", "home_town"].map((name) => ({ name, shape: "[N, 1]" }));
const BY_NODE = "node,error,time\n/fc/Gemm,0.5,3\n/act/Relu,0.1,2\n";

test("rows for the model's inputs are told from values by node name", () => {
  assert.ok(looksLikeRows("a,b,c,kind\n1.5,2,3,setosa\n4,,6,other\n", TABLE, false));
  assert.ok(looksLikeRows('"Home town";Age\r\nOslo;31\r\n', COLUMNS, false));
  assert.ok(!looksLikeRows(BY_NODE, TABLE, false));
  assert.ok(!looksLikeRows(BY_NODE, COLUMNS, false));
  assert.ok(!looksLikeRows("12,0.5\n13,0.1\n", [{ name: "image", shape: "[1, 3, 8, 8]" }], true));
});
