/** The list of several selected parts, above the details of the current one. */

import { cutSelectionButton } from "viewer/edit/cut";
import { editButton } from "viewer/edit/entry";
import { breakable, shortened } from "viewer/inspector/controls";
import { actionsFor, indexOf } from "viewer/selection/actions";
import { kindOf } from "viewer/selection/parts";
import { h, iconButton } from "viewer/shell/dom";
import { isSet, sizesText } from "viewer/sizes/settings";
import { counted } from "viewer/text/figures";

/** @import { ModelPage } from "viewer/shell/model_page" */

const ROWS = 100;

export class SelectionList {
  element = h("section", { id: "selection", class: "ins", "aria-label": "Selection", hidden: true });
  #listed = ROWS;
  #page;

  /** @param {ModelPage} page */
  constructor(page) {
    this.#page = page;
  }

  show() {
    const [page, { element }] = [this.#page, this];
    const { state } = page.store;
    const { selected } = state;
    const hadFocus = element.contains(document.activeElement);
    element.hidden = !selected.length;
    if (element.hidden) {
      this.#listed = ROWS;
      element.replaceChildren();
      if (hadFocus) page.stage.canvas.focus();
      return;
    }
    const scroll = element.querySelector("ul")?.scrollTop ?? 0;
    const header = h(
      "header",
      { class: "ins-header", tabindex: -1 },
      h(
        "div",
        { class: "ins-kind" },
        h("h2", { class: "ins-title" }, titleOf(selected)),
        cutSelectionButton(page, selected),
        editButton(page, selected.filter(kindOf)),
        iconButton("close", "Clear the selection (Esc)", () => page.select("")),
      ),
      actionsFor(page, selected),
      page.can.edit && isSet(state) && h("p", { class: "ins-note" }, `A cut is made at ${sizesText(state)}.`),
    );
    const rows = selected.slice(0, this.#listed).map((key) => this.#row(key));
    const list = h(
      "ul",
      null,
      rows,
      selected.length > rows.length && this.#more(selected.length - rows.length),
    );
    element.replaceChildren(header, list);
    list.scrollTop = scroll;
    const current = list.querySelector("button[aria-current]");
    if (hadFocus) (current instanceof HTMLElement ? current : header).focus({ preventScroll: true });
  }

  /** @param {string} key */
  #row(key) {
    const page = this.#page;
    const { selected, selection } = page.store.state;
    const index = indexOf(page);
    const entry = index?.find(key) ?? -1;
    const name = shortened(index && entry >= 0 ? index.names[entry] || "(unnamed)" : key);
    const note = index && (entry >= 0 ? index.factsOf(entry).note : "not in this model");
    const rest = () => selected.filter((other) => other !== key);
    const remove = () => page.selectAll(rest(), key === selection ? undefined : selection);
    const props = { type: "button", title: "Show in the graph", "aria-current": key === selection && "true" };
    return h(
      "li",
      null,
      h(
        "button",
        { class: "selection-part", ...props, onclick: () => page.goTo(key) },
        h("span", { class: "selection-name" }, breakable(name)),
        note && h("span", { class: "selection-note" }, shortened(note)),
      ),
      iconButton("close", `Remove ${name} from the selection`, remove),
    );
  }

  /** @param {number} count */
  #more(count) {
    const onclick = () => {
      this.#listed = Infinity;
      this.show();
    };
    const label = `Show ${count.toLocaleString("en")} more`;
    return h("li", null, h("button", { class: "ins-more", type: "button", onclick }, label));
  }
}

/** @param {readonly string[]} keys */
function titleOf(keys) {
  const kinds = keys.map((key) => kindOf(key) ?? "symbol");
  const counts = [...new Set(kinds)].map((kind) =>
    counted(kinds.filter((each) => each === kind).length, kind),
  );
  return counts.join(", ");
}
