/** Checks the page's parsers for page.py: a line of JSON in, and one out. */

import assert from "node:assert/strict";
import { registerHooks } from "node:module";
import { createInterface } from "node:readline";
import threads from "node:worker_threads";

registerHooks({
  resolve(name, context, next) {
    const own = name.match(/^viewer\/(.*)/);
    return next(own ? new URL(`../../static/js/${own[1]}.js`, import.meta.url).href : name, context);
  },
});
globalThis.window = { boot: { search_seconds: 2 } };
const { fromFragment, toFragment, viewOf } = await import("viewer/state/view_state");
const { ModelIndex } = await import("viewer/find/model_index");
const { Patterns } = await import("viewer/find/patterns");
const { termOf, tokensOf } = await import("viewer/find/query");
const { headingOf, homeOf } = await import("viewer/find/headings");
const { Search } = await import("viewer/find/search");

/** As much of a browser's Worker as patterns.js uses. */
globalThis.Worker = class extends threads.Worker {
  constructor(url) {
    const start = `const { parentPort: port } = process.getBuiltinModule("worker_threads");
      globalThis.addEventListener = (_, listen) => port.on("message", (data) => listen({ data }));
      globalThis.postMessage = (data) => port.postMessage(data);
      import(${JSON.stringify(url)});`;
    // The room that V8 sets aside for each thread's code would use up the memory cap.
    super(start, { eval: true, resourceLimits: { codeRangeSizeMb: 16 } });
    this.on("message", (data) => this.onmessage({ data })).on("error", () => this.onerror());
  }
};

const OUR_REFUSALS = /^That (is not a regular expression|regular expression (takes too long|is too large))/;
const SETS = ["open", "closed", "picks", "unrolled", "options", "dims", "shapes"];
const models = [];

/** What a link must keep: all but the order within a set, and the camera's last digits. */
const kept = (state) => ({
  ...state,
  ...Object.fromEntries(SETS.map((name) => [name, state[name].toSorted()])),
  camera: state.camera?.key,
});

const throughAddress = (state) => fromFragment(new URL(`http://localhost/${toFragment(state)}`).hash);

const CHECKS = {
  async model(columns) {
    const index = await ModelIndex.from(columns);
    models.push({ index, patterns: new Patterns(index) });
    return index.keys;
  },

  link(text) {
    // An address holds no half of a surrogate pair, but what is typed or pasted may.
    const whole = text.toWellFormed();
    assert.equal(throughAddress({ ...fromFragment(""), query: text }).query, whole, "Typed text changes.");
    const state = fromFragment(whole);
    assert.deepEqual(kept(throughAddress(state)), kept(state), "A link loses state.");
    const link = toFragment(state);
    assert.equal(toFragment(fromFragment(link)), link, "A link changes when it is opened.");
    return { link, view: viewOf(state), reveal: state.selection };
  },

  async search([model, query]) {
    const { index, patterns } = models[model];
    const tokens = tokensOf(query);
    let matched;
    try {
      matched = await patterns.match(tokens.filter(({ isPattern }) => isPattern).map(({ text }) => text));
    } catch (error) {
      assert.match(error.message, OUR_REFUSALS);
      return "refused";
    }
    const terms = tokens.map((each) =>
      termOf(each, index, each.isPattern ? matched.get(each.text) : undefined),
    );
    const search = new Search(index, terms);
    search.advance(Infinity, Infinity);
    for (const hit of search.hits) {
      const { target, reasons } = search.explain(hit);
      assert.ok(index.keys[target], "A hit has nothing to select.");
      assert.ok(
        reasons.every((reason) => typeof reason === "string"),
        "A reason is not text.",
      );
      headingOf(index, homeOf(index, hit));
    }
    return search.hits.length ? "found" : "nothing found";
  },
};

for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity })) {
  const [check, argument] = JSON.parse(line);
  try {
    console.log(JSON.stringify({ result: await CHECKS[check](argument) }));
  } catch (error) {
    console.log(JSON.stringify({ fault: error.stack }));
  }
}
process.exit();
