/** A label and its value. A long value comes as a preview, and the rest when asked for. */

import {
  breakable,
  copyButton,
  loadButton,
  nameLink,
  shortened,
  tag,
  tensorButton,
  visible,
  withSymbolLinks,
} from "viewer/inspector/controls";
import { h } from "viewer/shell/dom";

/** @import { Fact, Host } from "viewer/inspector/types" */

const LONGEST_SIDE_LABEL = 22;
const LONGEST_SIDE_TEXT = 64;

/**
 * @param {Fact} fact
 * @param {Host} host
 */
export function factRow(fact, host) {
  const text = fact.text ?? "";
  const widest = text.split("\n").reduce((width, line) => Math.max(width, line.length), 0);
  const isBlock = fact.rest || fact.label.length > LONGEST_SIDE_LABEL || widest > LONGEST_SIDE_TEXT;
  const linked = withSymbolLinks(visible(text, true), fact.symbols, host);
  const shown = h("span", { class: `ins-text ins-${fact.style ?? "code"}` }, linked);
  return h(
    "div",
    { class: `ins-row ins-fact${isBlock ? " ins-block" : ""}`, "data-label": fact.label },
    h("div", { class: "ins-label", title: fact.hint }, breakable(shortened(fact.label))),
    h(
      "div",
      { class: "ins-value" },
      fact.link ? nameLink(fact.link, host) : shown,
      tag(fact.tag),
      fact.note && h("span", { class: "ins-note" }, visible(fact.note)),
      tensorButton(fact.tensor, host),
      fact.rest && restButton(fact, shown, host),
    ),
    text && copyButton("Copy value", () => wholeText(fact, host)),
  );
}

/**
 * @param {Fact} fact
 * @param {HTMLElement} shown
 * @param {Host} host
 */
function restButton(fact, shown, host) {
  let rest = fact.rest ?? "";
  shown.classList.add("ins-cut");
  return loadButton(`Show more of ${fact.size}`, async (button) => {
    const piece = await host.details(rest);
    rest = piece.rest;
    shown.append(visible(piece.text, true));
    shown.classList.add("ins-long");
    shown.classList.toggle("ins-cut", Boolean(rest));
    button.textContent = `Show more of ${fact.size}`;
    if (!rest) button.remove();
  });
}

/**
 * @param {Fact} fact
 * @param {Host} host
 */
async function wholeText(fact, host) {
  let { text = "", rest } = fact;
  while (rest) {
    const piece = await host.details(rest);
    text += piece.text;
    rest = piece.rest;
  }
  return text;
}
