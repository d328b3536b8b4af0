/** The list of live links, in the dialog and on the start page. */

import { ask, request } from "viewer/backend/request";
import { h, icon, isSecondClick } from "viewer/shell/dom";
import { messageOf } from "viewer/shell/notices";

/** @import { Link, Listing } from "viewer/share/types" */

/** @returns {Promise<Listing>} */
export const listLinks = () => ask("api/shares");

/** @param {number} seconds */
const dateText = (seconds) =>
  new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** @param {{weights: boolean, expires: number | null}} link */
export const terms = ({ weights, expires }) =>
  `${weights ? "With" : "Without"} weights · ${expires ? `until ${dateText(expires)}` : "no expiry"}`;

/**
 * Copies text, and returns whether that worked. A page on plain HTTP has no Clipboard API.
 * @param {string} text @param {Element} near
 */
export async function copy(text, near) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    const field = h("input", { value: text });
    near.after(field);
    field.select();
    const copied = document.execCommand("copy");
    field.remove();
    return copied;
  }
}

/** @param {string} text @param {string} [title] */
export function copyButton(text, title = "Copy") {
  const label = h("span", null, title);
  const button = h("button", { class: "button", type: "button" }, icon("copy"), label);
  button.onclick = async () => {
    label.textContent = (await copy(text, button)) ? "Copied" : "Not copied";
    setTimeout(() => label.replaceChildren(title), 2000);
  };
  return button;
}

/** @param {Link[]} links @param {(revoked: Link) => unknown} changed */
export function linkList(links, changed) {
  if (!links.length) return "";
  const rows = links.map((link) => row(link, changed));
  return h("section", { class: "share-links" }, h("h2", null, "Shared links"), h("ul", null, rows));
}

/** @param {Link} link @param {(revoked: Link) => unknown} changed */
function row(link, changed) {
  const about = h(
    "small",
    null,
    `Created ${dateText(link.created)} · `,
    terms(link),
    link.traces && " · with traces",
  );
  const revoke = h("button", { class: "button share-revoke", type: "button" }, "Revoke");
  revoke.onblur = () => revoke.replaceChildren("Revoke");
  revoke.onclick = async (event) => {
    if (isSecondClick(event)) return;
    // Revoking cannot be undone, so it takes two clicks.
    if (revoke.textContent === "Revoke") return revoke.replaceChildren("Revoke permanently");
    try {
      await request(`api/shares/${link.secret}`, { method: "DELETE" });
      changed(link);
    } catch (error) {
      about.replaceChildren(h("span", { class: "share-error", role: "alert" }, messageOf(error)));
    }
  };
  const title = h(
    "a",
    { href: link.url, title: link.note },
    link.name,
    link.note && h("span", null, link.note),
  );
  return h("li", null, h("div", null, title, about), copyButton(link.url), revoke);
}
