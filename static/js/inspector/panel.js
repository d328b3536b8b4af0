/** The inspector: a heading and sections for whatever is selected. The server decides what they say. */

import { cutSelectionButton } from "viewer/edit/cut";
import { editButton } from "viewer/edit/entry";
import { bundleOf, withBundle } from "viewer/inspector/bundle";
import { aloneButton, breakable, copyButton, shortened } from "viewer/inspector/controls";
import { rows } from "viewer/inspector/items";
import { actionsFor } from "viewer/selection/actions";
import { h, icon } from "viewer/shell/dom";
import { messageOf } from "viewer/shell/notices";

/** @import { Details, Host, Section } from "viewer/inspector/types" */

/**
 * @param {HTMLElement} element
 * @param {Host} host
 */
export function mountInspector(element, host) {
  const panel = element.appendChild(h("div", { class: "ins" }));
  /** Sections that the user opened or closed stay so from one selection to the next. */
  const chosen = /** @type {Map<string, boolean>} */ (new Map());
  let wanted = "";
  let latest = 0;

  /** The details that are shown, as JSON. */
  let shown = "";
  /** The values that shared an edge with the selection when it was last shown, as JSON. */
  let bundle = "[]";

  /**
   * @param {string} key @param {boolean} [ifChanged] If true, unchanged details leave the panel and its expanded rows as they are.
   */
  async function show(key, ifChanged = false) {
    let fetched = "";
    wanted = key;
    bundle = JSON.stringify(bundleOf(key, host));
    const request = ++latest;
    panel.ariaBusy = "true";
    const content = await host
      .details(key)
      .then((details) => withBundle(details, host))
      .then(([details, answering]) => {
        fetched = JSON.stringify(details);
        return ifChanged && fetched === shown ? null : contentOf(details, chosen, answering);
      })
      .catch((error) => failure(error, () => show(key), host));
    if (request !== latest) return;
    panel.ariaBusy = "false";
    if (!content) return;
    shown = fetched;
    const scroll = panel.dataset.key === key ? panel.scrollTop : 0;
    const hadFocus = panel.contains(document.activeElement);
    panel.replaceChildren(...content);
    panel.scrollTop = scroll;
    panel.dataset.key = key;
    // Following a link removes the link, which would move the focus to the top of the page.
    if (hadFocus) panel.querySelector("header")?.focus({ preventScroll: true });
  }

  // Opening or closing a box changes the bundles, though the selection stays.
  host.page?.onScene(() => {
    if (JSON.stringify(bundleOf(wanted, host)) !== bundle) show(wanted, true);
  });

  return { show, refresh: (isNewFile = true) => show(wanted, !isNewFile) };
}

/**
 * @param {Details} details
 * @param {Map<string, boolean>} chosen
 * @param {Host} host
 */
function contentOf(details, chosen, host) {
  const sections = details.sections.map((each) =>
    sectionOf(each, `${details.kind} ${each.id}`, chosen, host),
  );
  if (details.kind === "Model") void addUsage(sections, chosen, host);
  return [heading(details, host), ...rows(details.notices, host), ...sections];
}

/**
 * Adds "How to call it" after the outputs, once it is computed.
 * @param {HTMLElement[]} sections @param {Map<string, boolean>} chosen @param {Host} host
 */
async function addUsage(sections, chosen, host) {
  const outputs = sections.find((each) => each.dataset.section === "outputs");
  if (!outputs || !host.page?.backend.hasQuery("usage")) return;
  const content = await (await import("viewer/usage/card")).usageRows(host.page, host);
  const about = { id: "usage", title: "How to call it", count: null, open: true, items: [] };
  const section = sectionOf(about, "Model usage", chosen, host);
  section.lastElementChild?.append(...content);
  if (outputs.nextElementSibling?.matches('[data-section="usage"]')) outputs.nextElementSibling.remove();
  if (content.length) outputs.after(section);
  // An input value can change the rules and leave the rest of the panel as it is.
  const again = () => outputs.isConnected && addUsage(sections, chosen, host);
  host.page.events.addEventListener("shapes", again, { once: true });
}

/**
 * @param {Details} details
 * @param {Host} host
 */
function heading(details, host) {
  const goTo = { class: "ins-own-name", type: "button", title: "Show in the graph" };
  const words = breakable(shortened(details.name));
  const name = h(
    details.title ? "div" : "h2",
    { class: "ins-name" },
    details.key
      ? h("button", { ...goTo, onclick: () => host.goTo(details.key) }, words)
      : h("span", null, words),
    copyButton("Copy name", () => details.name),
  );
  return h(
    "header",
    { class: "ins-header", tabindex: -1 },
    h(
      "div",
      { class: "ins-kind" },
      h("span", null, details.kind),
      details.root && aloneButton(details.root, host),
      host.page && cutSelectionButton(host.page, [details.key]),
      host.page && editButton(host.page, [details.key]),
    ),
    details.title && h("h2", { class: "ins-title" }, shortened(details.title)),
    details.name && name,
    details.summary && h("p", { class: "ins-summary" }, details.summary),
    host.page && actionsFor(host.page, [details.key], details.kind),
  );
}

/**
 * @param {Section} section
 * @param {string} memoryKey
 * @param {Map<string, boolean>} chosen
 * @param {Host} host
 */
function sectionOf(section, memoryKey, chosen, host) {
  const body = h("div", { class: "ins-rows" }, rows(section.items, host));
  const props = { class: "ins-section", "data-section": section.id };
  if (!section.title) return h("div", props, body);
  const details = h("details", { ...props, open: chosen.get(memoryKey) ?? section.open });
  const summary = h(
    "summary",
    { onclick: () => chosen.set(memoryKey, !details.open) },
    icon("chevron-right"),
    h("h3", null, shortened(section.title)),
    section.count !== null && h("span", { class: "ins-count" }, section.count.toLocaleString("en")),
  );
  details.append(summary, body);
  return details;
}

/**
 * @param {unknown} error
 * @param {() => unknown} retry
 * @param {Host} host
 */
function failure(error, retry, host) {
  return [
    h("header", { class: "ins-header", tabindex: -1 }, h("h2", { class: "ins-title" }, "No details")),
    ...rows([{ type: "notice", tone: "danger", text: messageOf(error) }], host),
    h("button", { class: "ins-button ins-retry", type: "button", onclick: retry }, "Try again"),
  ];
}
