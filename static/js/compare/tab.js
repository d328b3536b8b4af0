/** The Changes tab: a summary, the list to step through, and the current change side by side. */

import { changesOf } from "viewer/compare/changes";
import { growthLines } from "viewer/compare/growth";
import { quantisedLines } from "viewer/compare/quantised";
import { sideBySide } from "viewer/compare/sides";
import { modelsLine, readingLine, summary } from "viewer/compare/summary";
import { VirtualList } from "viewer/find/virtual_list";
import { TONES } from "viewer/overlay/badges";
import { may } from "viewer/shell/capabilities";
import { h, iconButton } from "viewer/shell/dom";
import { showError } from "viewer/shell/notices";
import { exactText } from "viewer/text/figures";

/** @import { Changes, Tone } from "viewer/compare/changes" */
/** @import { ModelPage } from "viewer/shell/model_page" */

const ROW_PX = 24;

/** @param {HTMLElement} element @param {ModelPage} page */
export async function mountTab(element, page) {
  await page.addStyle("compare");
  const changes = changesOf(page);
  const sides = sideBySide(page, changes);
  const tones = h("div", { class: "changes-tones", role: "group", "aria-label": "List only" });
  const position = h("span", { class: "changes-position", role: "status" });
  const groups = h("div", { class: "changes-summary" });
  const reading = readingLine(changes);
  const list = new VirtualList({ role: "listbox", tabindex: 0, "aria-label": "Changes", onkeydown });
  const stepper = h(
    "div",
    { class: "changes-stepper" },
    iconButton("arrow-up", "Previous change (P)", () => changes.step(-1)),
    iconButton("arrow-down", "Next change (N)", () => changes.step(1)),
    position,
  );
  const root = h(
    "div",
    { class: "changes" },
    h("div", { class: "changes-bar" }, stepper, tones, modelsLine(page)),
    h("div", { class: "changes-columns" }, groups, list.element, sides.element),
  );
  element.append(root);
  /** @type {HTMLElement[]} */
  let quantised = [];
  /** @type {HTMLElement[]} */
  let growth = [];

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!by) return;
    event.preventDefault();
    changes.step(by);
  }

  function showCurrent() {
    const { listed, current } = changes;
    const row = listed.indexOf(current);
    const render = (/** @type {number} */ at) => changeRow(changes, listed[at]);
    list.show({ count: listed.length, top: (at) => at * ROW_PX, render }, row);
    if (row < 0) list.element.removeAttribute("aria-activedescendant");
    else list.element.setAttribute("aria-activedescendant", `change-${current}`);
    list.reveal(Math.max(row, 0));
    position.textContent = `${row < 0 ? "–" : exactText(row + 1)} of ${exactText(listed.length)}`;
  }

  function showList() {
    const focused = root.contains(document.activeElement) ? document.activeElement?.id : "";
    root.classList.toggle("is-empty", !changes.report.changes.length);
    root.classList.toggle("is-conversion", Boolean(changes.report.is_conversion));
    tones.replaceChildren(...toneButtons(changes));
    groups.replaceChildren(...summary(changes, reading), ...growth, ...quantised);
    if (focused) document.getElementById(focused)?.focus();
    showCurrent();
  }

  async function showGrowth() {
    growth = changes.report.changes.length ? await growthLines(page) : [];
    showList();
  }

  async function showQuantised() {
    const { changes: all, is_conversion } = changes.report;
    quantised = may.weights && all.length && !is_conversion ? await quantisedLines(page) : [];
    showList();
  }

  changes.addEventListener("list", showList);
  changes.addEventListener("current", () => {
    showCurrent();
    sides.show();
  });
  return {
    async refresh() {
      await changes.load();
      showList();
      showGrowth().catch((error) => showError("The sizes and MACs could not be compared", error));
      showQuantised().catch((error) => showError("The quantised weights could not be compared", error));
      await sides.show();
    },
  };
}

/** @param {Changes} changes */
function toneButtons(changes) {
  /** @param {Tone | "other"} filter @param {number} count @param {string} title */
  function button(filter, count, title) {
    const isOn = changes.filter === filter;
    const onclick = () => changes.list(isOn ? undefined : filter);
    return h(
      "button",
      { id: `changes-${filter}`, title, "aria-pressed": String(isOn), disabled: !count, onclick },
      filter !== "other" && mark(filter),
      `${exactText(count)} ${filter}`,
    );
  }
  const { node_counts, changes: all } = changes.report;
  const others = all.filter((change) => !change.is_node).length;
  const tones = /** @type {Tone[]} */ (["added", "removed", "changed"]);
  return [
    ...tones.map((tone) => button(tone, node_counts[tone], `List only the ${tone} nodes`)),
    ...(others
      ? [button("other", others, "List only the other changes, such as those to weights and inputs")]
      : []),
  ];
}

/** @param {Changes} changes @param {number} at */
function changeRow(changes, at) {
  const { tone, title, name, summary } = changes.report.changes[at];
  return h(
    "div",
    {
      id: `change-${at}`,
      class: "change-row",
      role: "option",
      title: [`${title} ${name}`, summary || tone].join("\n"),
      "aria-selected": String(at === changes.current),
      onclick: () => changes.goTo(at),
    },
    mark(tone),
    h("span", { class: "change-title" }, title),
    h("span", { class: "change-name" }, h("bdi", null, name)),
    summary && h("span", { class: "change-summary" }, summary),
  );
}

/** @param {Tone} tone */
const mark = (tone) => h("b", { class: `change-mark ${tone}`, "aria-hidden": "true" }, TONES[tone].glyph);
