/** Draws each type of row. A new type is one function here and one class in details/items.py. */

import {
  aloneButton,
  loadButton,
  nameLink,
  shortened,
  tag,
  tensorButton,
  visible,
  withSymbolLinks,
} from "viewer/inspector/controls";
import { factRow } from "viewer/inspector/fact";
import { fromMarkup } from "viewer/inspector/markdown";
import { h, icon } from "viewer/shell/dom";

/** @import { Entry, Fold, Frame, Host, Item, More, Notice, Prose, Tie } from "viewer/inspector/types" */

const LONGEST_SIDE_LABEL = 14;

/** @type {Record<Item["type"], (item: any, host: Host) => HTMLElement>} */
const ROWS = {
  fact: factRow,
  entry: entryRow,
  prose: proseRow,
  frame: frameRow,
  notice: noticeRow,
  fold: foldRow,
  more: moreRow,
};

/**
 * @param {Item[]} items
 * @param {Host} host
 */
export function rows(items, host) {
  return items.map((item) => ROWS[item.type](item, host));
}

/**
 * @param {Entry} entry
 * @param {Host} host
 */
function entryRow(entry, host) {
  const layout = !entry.label ? " ins-block" : entry.label.length > LONGEST_SIDE_LABEL ? " ins-stacked" : "";
  /** @param {string} text */
  const linked = (text) => withSymbolLinks(visible(text), entry.symbols, host);
  const about = [
    entry.detail && h("span", { class: "ins-detail" }, linked(entry.detail)),
    entry.contents && h("span", { class: "ins-contents" }, linked(`= ${entry.contents}`)),
    tag(entry.tag),
    tensorButton(entry.tensor, host),
  ].filter(Boolean);
  return h(
    "div",
    { class: `ins-row ins-entry${layout}`, "data-label": entry.label },
    entry.label && h("div", { class: "ins-label", title: entry.hint }, shortened(entry.label)),
    h(
      "div",
      { class: "ins-lines" },
      entry.link && nameLink(entry.link, host),
      about.length > 0 && h("div", { class: "ins-value" }, about),
      entry.note && h("div", { class: "ins-note" }, visible(entry.note, true)),
      entry.ties?.map((tie) => tieLine(tie, host)),
      entry.fold && foldRow(entry.fold, host),
    ),
    entry.root && aloneButton(entry.root, host),
  );
}

/**
 * @param {Tie} tie
 * @param {Host} host
 */
function tieLine(tie, host) {
  return h(
    "div",
    { class: `ins-tie ins-${tie.direction}` },
    icon(tie.direction === "in" ? "arrow-left" : "arrow-right"),
    tie.word && h("span", { class: "ins-note" }, shortened(tie.word)),
    tie.link && nameLink(tie.link, host),
  );
}

/** @param {Prose} prose */
function proseRow(prose) {
  return h(
    "div",
    { class: "ins-wide ins-prose" },
    prose.term && h("div", { class: "ins-term" }, prose.term, h("span", { class: "ins-note" }, prose.note)),
    prose.tree.map(fromMarkup),
  );
}

/** @param {Frame} frame */
function frameRow(frame) {
  const place = `${frame.file.split(/[\\/]/).at(-1)}:${frame.line}`;
  return h(
    "div",
    { class: "ins-wide ins-frame" },
    h(
      "div",
      { class: "ins-note", title: `${frame.file}:${frame.line}` },
      h("span", { class: "ins-place" }, visible(place)),
      frame.function && ` in ${visible(frame.function)}`,
    ),
    frame.code && h("code", null, visible(frame.code, true)),
  );
}

/**
 * @param {Notice} notice
 * @param {Host} host
 */
function noticeRow(notice, host) {
  const addFiles = { class: "ins-button", type: "button", onclick: host.addFiles };
  return h(
    "div",
    {
      class: "ins-wide ins-notice",
      "data-tone": notice.tone ?? "quiet",
      "data-conflict": notice.is_conflict,
    },
    icon(notice.tone ? "warning" : "info"),
    h(
      "div",
      null,
      h("div", null, visible(notice.text)),
      notice.action === "add_files" &&
        host.addFiles &&
        h("button", addFiles, icon("upload"), "Add data files"),
    ),
  );
}

/**
 * @param {Fold} fold
 * @param {Host} host
 */
function foldRow(fold, host) {
  return h(
    "details",
    { class: "ins-wide ins-fold" },
    h("summary", null, icon("chevron-right"), fold.title),
    h("div", { class: "ins-rows" }, rows(fold.items, host)),
  );
}

/**
 * @param {More} more
 * @param {Host} host
 */
function moreRow(more, host) {
  const button = loadButton(`Show more (${more.count.toLocaleString("en")} left)`, async () => {
    const added = rows((await host.details(more.key)).items, host);
    const hadFocus = document.activeElement === button;
    button.replaceWith(...added);
    if (hadFocus) added[0]?.querySelector("button")?.focus({ preventScroll: true });
  });
  button.classList.add("ins-wide");
  return button;
}
