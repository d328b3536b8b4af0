/** The small pieces that rows are made of: names, links, tags and buttons. */

import { h, icon, iconButton } from "viewer/shell/dom";
import { messageOf } from "viewer/shell/notices";

/** @import { Host, Link, SymbolLink } from "viewer/inspector/types" */

/** Only a damaged or hostile file has a longer name, which would fill the panel. */
const LONGEST_NAME = 2000;

/**
 * Writes control characters as escapes, because a browser would drop or obey them.
 * @param {string} text
 * @param {boolean} [keepsLines]
 */
export function visible(text, keepsLines = false) {
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    if (keepsLines && "\n\r\t".includes(character)) return character;
    return character === "\n" ? "\\n" : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  });
}

/** @param {string} name */
export function shortened(name) {
  if (name.length <= LONGEST_NAME) return visible(name);
  const characters = [...name];
  return visible(`${characters.slice(0, 120).join("")}…${characters.slice(-40).join("")}`);
}

/**
 * Text that wraps at the separators of a path or a dotted name, rather than inside a word.
 * @param {string} text
 */
export function breakable(text) {
  return text.split(/(?<=[/._])(?=[^/._])/).flatMap((part) => [part, h("wbr")]);
}

/**
 * Builds a name that is a link. A long name wraps.
 * @param {Link} link
 * @param {Host} host
 */
export function nameLink(link, host) {
  const name = shortened(link.name);
  const button = h(
    "button",
    { class: "ins-link", type: "button", title: name, onclick: () => host.goTo(link.key) },
    link.operator && h("span", { class: "ins-operator" }, shortened(link.operator)),
    (name || !link.operator) &&
      h("span", { class: "ins-path" }, h("bdi", { dir: "ltr" }, breakable(name || "(unnamed)"))),
  );
  return h("span", { class: "ins-name" }, button, link.name && copyButton("Copy name", () => link.name));
}

/**
 * Makes each generated symbol in a shape a link to where it arises.
 * @param {string} text @param {SymbolLink[] | undefined} symbols @param {Host} host
 */
export function withSymbolLinks(text, symbols, host) {
  if (!symbols) return text;
  return text.split(/([\p{L}\p{N}_.]+)/u).map((word) => {
    const symbol = symbols.find(({ name }) => name === word);
    if (!symbol) return word;
    const onclick = () => host.goTo(symbol.key);
    return h("button", { class: "ins-symbol", type: "button", title: symbol.note, onclick }, word);
  });
}

/** @param {string | undefined} text */
export function tag(text) {
  return text ? h("span", { class: "ins-tag", "data-tag": text }, text) : null;
}

/**
 * @param {string} root
 * @param {Host} host
 */
export function aloneButton(root, host) {
  const props = { class: "ins-button", type: "button", onclick: () => host.enter(root) };
  return h("button", props, icon("enter"), "Show alone");
}

/**
 * Builds a tensor's button. Its text comes from the style sheet, so that it is not copied with the value.
 * @param {string | undefined} key
 * @param {Host} host
 */
export function tensorButton(key, { openTensor, saveTensor }) {
  if (key && saveTensor) {
    const save = () => saveTensor(key);
    return h("button", {
      class: "ins-tensor save",
      type: "button",
      "aria-label": "Save .npy",
      onclick: save,
    });
  }
  if (!key || !openTensor) return null;
  const onclick = () => openTensor(key);
  return h("button", { class: "ins-tensor", type: "button", "aria-label": "View values", onclick });
}

/**
 * A button that fetches something. It shows that it is waiting, and offers another try if that fails.
 * @param {string} label
 * @param {(button: HTMLButtonElement) => Promise<void>} load
 */
export function loadButton(label, load) {
  const button = h("button", { class: "ins-more", type: "button" }, label);
  button.addEventListener("click", async () => {
    if (button.ariaBusy === "true") return;
    button.ariaBusy = "true";
    try {
      await load(button);
    } catch (error) {
      button.textContent = "Could not load. Try again";
      button.title = messageOf(error);
    }
    button.ariaBusy = "false";
  });
  return button;
}

/**
 * @param {string} label
 * @param {() => string | Promise<string>} text
 */
export function copyButton(label, text) {
  const button = iconButton("copy", label, async () => {
    const isCopied = await Promise.resolve(text())
      .then(copy)
      .catch(() => false);
    button.replaceChildren(icon(isCopied ? "check" : "warning"));
    button.title = isCopied ? "Copied" : "Could not copy. Select the text instead.";
    setTimeout(() => {
      button.replaceChildren(icon("copy"));
      button.title = label;
    }, 1200);
  });
  button.classList.add("ins-copy");
  return button;
}

/** @param {string} text */
export async function copy(text) {
  const written = navigator.clipboard?.writeText(text).then(
    () => true,
    () => false,
  );
  if (written && (await written)) return true;
  // A page served over plain HTTP from another machine has no Clipboard API, and a frame may be refused it.
  const focused = document.activeElement;
  const field = document.body.appendChild(h("textarea", { style: "position: fixed; opacity: 0" }, text));
  field.select();
  const isCopied = document.execCommand("copy");
  field.remove();
  if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
  return isCopied;
}
