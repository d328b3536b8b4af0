/** The dialog that confirms the deletion of an upload and of its share links. */

import { terms } from "viewer/share/links";
import { h } from "viewer/shell/dom";

/** @import { UploadLink } from "viewer/upload/library" */

const UNCERTAIN =
  "Made by an earlier version, which did not record its upload. It may be of another model of this name.";

/**
 * @param {string} title
 * @param {UploadLink[]} links
 * @returns {Promise<string[] | null>} The secrets of the links to keep, or null if nothing is to be deleted.
 */
export async function askToDelete(title, links) {
  if (!links.length) {
    return confirm(`${title}? Its address will stop working. It has no live share links.`) ? [] : null;
  }
  const boxes = links.map(() => h("input", { type: "checkbox", checked: true }));
  const kept = () => links.filter((_, index) => !boxes[index]?.checked).map((link) => link.secret);
  const proceed = h("button", { class: "button share-revoke", onclick: () => dialog.close("delete") });
  const label = () => {
    const count = links.length - kept().length;
    proceed.textContent = count ? `Delete and revoke ${count} link${count > 1 ? "s" : ""}` : "Delete";
  };
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { id: "delete-dialog", "aria-label": title, onchange: label },
    h("h1", null, `${title}?`),
    h(
      "p",
      null,
      "The checked share links will be revoked. Any other goes on serving its own copy of the model.",
    ),
    h(
      "div",
      { class: "share-links" },
      h(
        "ul",
        null,
        links.map((link, index) => h("li", null, h("label", null, boxes[index], described(link)))),
      ),
    ),
    h(
      "footer",
      null,
      h("button", { class: "button", autofocus: true, onclick: () => dialog.close() }, "Cancel"),
      proceed,
    ),
  );
  label();
  document.body.appendChild(dialog).showModal();
  await new Promise((closed) => dialog.addEventListener("close", closed));
  dialog.remove();
  return dialog.returnValue === "delete" ? kept() : null;
}

/** @param {UploadLink} link */
function described(link) {
  const made = new Date(link.created * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return h(
    "span",
    null,
    link.name,
    link.note && ` · ${link.note}`,
    h("small", null, `${terms(link)} · made ${made}`),
    !link.certain && h("small", null, UNCERTAIN),
  );
}
