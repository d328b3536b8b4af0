/** Builds DOM elements. Strings always become text, so nothing in a model can turn into markup. */

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | readonly (Leaf | readonly Leaf[])[]} Child */

/**
 * Props are attributes (`class`, `title`, `"aria-label"`), or listeners when they are functions (`onclick`).
 * Props and children that are false, null or undefined are left out, and lists of children are flattened.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)> | null} [props]
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, props, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(props ?? {})) {
    if (value === false || value == null) continue;
    if (typeof value === "function") element.addEventListener(name.slice(2).toLowerCase(), value);
    // The content security policy refuses the style attribute, but not the style object.
    else if (name === "style") element.style.cssText = String(value);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const child of children.flat(2)) {
    if (child !== false && child != null) element.append(child instanceof Node ? child : String(child));
  }
  return element;
}

/**
 * Returns an element that the page's template is known to have.
 * @param {string} id
 */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`The page has no #${id}.`);
  return element;
}

/**
 * Checks for the later clicks of a double click. A button that changes its meaning when pressed ignores them.
 * @param {MouseEvent} event
 */
export const isSecondClick = ({ detail }) => detail > 1;

/** The icons, as SVG paths on a grid of 16 by 16. */
const ICONS = {
  "arrow-down": "M8 3v10M4 9l4 4 4-4",
  "arrow-left": "M13 8H3M7 4 3 8l4 4",
  "arrow-right": "M3 8h10M9 4l4 4-4 4",
  "arrow-up": "M8 13V3M4 7l4-4 4 4",
  check: "m3 8.5 3.2 3.2L13 4.8",
  "chevron-down": "m4 6 4 4 4-4",
  "chevron-left": "m10 4-4 4 4 4",
  "chevron-right": "m6 4 4 4-4 4",
  close: "m4 4 8 8M12 4l-8 8",
  compare: "M2.5 5h11M10.5 2l3 3-3 3M13.5 11h-11M5.5 8l-3 3 3 3",
  copy: "M6 6h7.5v7.5H6zM3.5 10h-1V2.5H10v1",
  cut: "M4.5 10a2 2 0 1 0 0 4 2 2 0 0 0 0-4M11.5 10a2 2 0 1 0 0 4 2 2 0 0 0 0-4M5.7 10.4 12 2M10.3 10.4 4 2",
  download: "M8 2.5v8M4.5 7 8 10.5 11.5 7M2.5 10.5v3h11v-3",
  enter: "M9.5 2.5h4v4M13.5 2.5 8 8M6.5 3.5h-4v10h10v-4",
  file: "M3.5 1.5h6l3 3v10h-9zM9 1.5V5h3.5",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  folder: "M1.5 3.5h4.5l1.5 2h7v7.5h-13z",
  info: "M8 1.5a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M8 7.5V11M8 5v.1",
  keyboard: "M1.5 4h13v8h-13zM4 6.5h.1M6.7 6.5h.1M9.3 6.5h.1M12 6.5h.1M5 9.5h6",
  link: "m6.5 9.5 3-3M7 4.5l1-1a3.18 3.18 0 0 1 4.5 4.5l-1 1M9 11.5l-1 1A3.18 3.18 0 0 1 3.5 8l1-1",
  minus: "M3.5 8h9",
  moon: "M13.5 9.5a5.8 5.8 0 1 1-7-7 5 5 0 0 0 7 7",
  more: "M3 7.5a.5.5 0 1 0 0 1 .5.5 0 0 0 0-1M8 7.5a.5.5 0 1 0 0 1 .5.5 0 0 0 0-1M13 7.5a.5.5 0 1 0 0 1 .5.5 0 0 0 0-1",
  mouse: "M4 5.5a4 4 0 0 1 8 0v5a4 4 0 0 1-8 0zM8 4.5V7",
  outline: "M2.5 3.5h8M4.5 3.5v9h2M4.5 8h2M9 8h4.5M9 12.5h4.5",
  panel: "M1.5 2.5h13v11h-13zM10 2.5v11",
  plus: "M3.5 8h9M8 3.5v9",
  redo: "M10.5 3l3 3-3 3M13.5 6H6a3.5 3.5 0 0 0 0 7h3",
  route:
    "M3.5 2a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3M12.5 11a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3M3.5 5c0 4.5 9 1.5 9 6",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.3 10.3l3.2 3.2",
  share:
    "M12 2a1.8 1.8 0 1 0 0 3.6A1.8 1.8 0 0 0 12 2M4 6.2a1.8 1.8 0 1 0 0 3.6 1.8 1.8 0 0 0 0-3.6M12 10.4a1.8 1.8 0 1 0 0 3.6 1.8 1.8 0 0 0 0-3.6M5.6 7.2l4.8-2.6M5.6 8.8l4.8 2.6",
  sun: "M8 5.2a2.8 2.8 0 1 0 0 5.6 2.8 2.8 0 0 0 0-5.6M8 1v1.5M8 13.5V15M1 8h1.5M13.5 8H15M3 3l1 1M12 12l1 1M3 13l1-1M12 4l1-1",
  undo: "M5.5 3l-3 3 3 3M2.5 6H10a3.5 3.5 0 0 1 0 7H7",
  upload: "M8 10.5v-8M4.5 6 8 2.5 11.5 6M2.5 10.5v3h11v-3",
  warning: "M8 2 1.5 13.5h13zM8 6.5v3M8 11.5v.1",
};

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", ICONS[name]);
  return svg;
}

/**
 * A button that shows only an icon.
 * @param {keyof typeof ICONS} name
 * @param {string} label
 * @param {() => unknown} onclick
 */
export function iconButton(name, label, onclick) {
  return h(
    "button",
    { class: "icon-button", type: "button", title: label, "aria-label": label, onclick },
    icon(name),
  );
}
