/** Builds elements from the tree that the server parses from Markdown. */

import { h } from "viewer/shell/dom";

/** @import { Markup } from "viewer/inspector/types" */

const TAGS = /^(p|h[1-6]|[uo]l|li|blockquote|pre|code|em|strong|s|[hb]r|table|thead|tbody|t[rhd])$/;

/**
 * Builds the elements. Tags and links are checked again here, so that no response can add a script or an
 * image.
 * @param {Markup} markup
 * @returns {Node | string}
 */
export function fromMarkup(markup) {
  if (typeof markup === "string") return markup;
  const children = markup.children.map(fromMarkup);
  if (markup.href && /^(https?:\/\/|mailto:)/i.test(markup.href)) {
    const props = { href: markup.href, title: markup.href, target: "_blank", rel: "noopener noreferrer" };
    return h("a", props, children);
  }
  const tag = /** @type {keyof HTMLElementTagNameMap} */ (TAGS.test(markup.tag) ? markup.tag : "span");
  return h(tag, { start: markup.start }, children);
}
