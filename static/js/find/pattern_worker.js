/** The worker thread of patterns.js. It receives the texts once, and then one pattern at a time. */

/** @type {{names: string[], notes: string[]}} */
let texts = { names: [], notes: [] };

addEventListener("message", ({ data }) => {
  texts = data.texts ?? texts;
  if (!data.pattern) return;
  postMessage(null);
  /** @param {string[]} list */
  const verdicts = (list) => Uint8Array.from(list, (text) => Number(text !== "" && data.pattern.test(text)));
  try {
    postMessage({ names: verdicts(texts.names), notes: verdicts(texts.notes) });
  } catch {
    // A pattern is compiled at its first use, and only then found to be too large.
    postMessage({ isTooLarge: true });
  }
});

export {};
