/** The text that stays in a shared copy, for the sender to read before making it. */

import { h } from "viewer/shell/dom";
import { messageOf } from "viewer/shell/notices";

/** @import { Kept, Place, Sharing } from "viewer/share/types" */

/** @param {Sharing} sharing */
export function remainingText(sharing) {
  const list = h("div", { tabindex: 0, role: "region", "aria-label": "Text that stays" });
  const heading = h("h2", null, "Text that stays, besides the names of nodes and values");
  let latest = 0;

  /** @param {Kept} kept */
  async function show(kept) {
    const request = ++latest;
    list.replaceChildren(h("small", null, "Reading the model…"));
    const parts = await sharing.remainingText(kept).then(
      ({ places }) => (places.length ? places.map(section) : [h("small", null, "None.")]),
      (error) => [h("p", { class: "share-error", role: "alert" }, messageOf(error))],
    );
    if (request === latest) list.replaceChildren(...parts);
  }

  return { element: h("section", { class: "share-text" }, heading, list), show };
}

/** @param {Place} place */
function section({ place, count, texts }) {
  const more = count - texts.length;
  return h(
    "div",
    null,
    h("small", null, count > 1 ? `${place} (${count.toLocaleString()})` : place),
    texts.map((text) => h("p", null, text)),
    more > 0 && h("small", null, `and ${more.toLocaleString()} more, which viewer share --dry-run lists`),
  );
}
