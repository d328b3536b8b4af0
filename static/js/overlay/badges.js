/** Paints badges for findings and changes on the boxes that show or contain those parts. */

import { headHeight, isContainer } from "viewer/canvas/scene";
import { boxShowing } from "viewer/find/marking";
import { identityOf, mixed, paintTag, TAG_SIZE, tagWidth, token } from "viewer/overlay/tags";
import { indexOf } from "viewer/panel/query_cache";

/** @import { Frame } from "viewer/canvas/paint" */
/** @import { Colours, Palette } from "viewer/canvas/palette" */
/** @import { Picture } from "viewer/canvas/picture" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @typedef {keyof typeof TONES} Tone */
/**
 * Its text shows while the pointer is on the box. An image shows its label instead, which quotes nothing
 * from the model. Its `tag` replaces the tone's glyph, if the box has no other badge. The marks of
 * the user's own edits (`isEdit`) are not counted, and leave the other boxes their colours.
 * @typedef {{tone: Tone, text: string, label?: string, tag?: string, isEdit?: boolean}} Badge
 */

/** The most severe tone comes first. */
export const TONES = {
  error: { glyph: "×", colour: "danger", isChange: false },
  warning: { glyph: "!", colour: "warning", isChange: false },
  removed: { glyph: "−", colour: "danger", isChange: true },
  added: { glyph: "+", colour: "added", isChange: true },
  changed: { glyph: "~", colour: "warning", isChange: true },
  note: { glyph: "i", colour: "accent", isChange: false },
};
const ORDER = /** @type {Tone[]} */ (Object.keys(TONES));
const TAG_ZOOM = 0.2;
const DOT_PX = 6;
const MOST_TEXTS = 6;

/** @type {WeakMap<ModelPage, Map<string, Map<string, Badge>>>} */
const owners = new WeakMap();
/** @type {WeakMap<Picture, Map<number, Badge[]>>} */
const placed = new WeakMap();

/** @param {ModelPage} page @param {string} owner @param {Map<string, Badge> | null} badges By key. */
export function setBadges(page, owner, badges) {
  const all = owners.get(page) ?? new Map();
  const apply = () =>
    page.stage.dress("badges", all.size ? (picture, palette) => dress(page, picture, palette) : null);
  if (!owners.has(page)) {
    owners.set(page, all);
    page.events.addEventListener("index", apply);
    page.stage.canvas.addEventListener("pointermove", () => explain(page));
  }
  if (badges?.size) all.set(owner, badges);
  else all.delete(owner);
  apply();
}

/** Returns the badges of each box in the current picture, by the box's index. @param {ModelPage} page */
export function badgesShown(page) {
  const { picture } = page.stage;
  return (owners.get(page)?.size && picture && placed.get(picture)) || new Map();
}

/** @param {ModelPage} page */
function explain(page) {
  const { canvas, picture, hovered } = page.stage;
  /** @type {Badge[]} */
  const badges = badgesShown(page).get(picture?.indexOf(hovered.key)) ?? [];
  const texts = [...new Set(badges.map(({ text }) => text))];
  const rest = texts.length > MOST_TEXTS ? [`and ${texts.length - MOST_TEXTS} more`] : [];
  canvas.title = [...texts.slice(0, MOST_TEXTS), ...rest].join("\n");
}

/** @param {ModelPage} page @param {Picture} picture @param {Palette} palette @returns {import("viewer/canvas/stage").Dress} */
function dress(page, picture, palette) {
  const index = indexOf(page);
  /** @type {Map<number, Badge[]>} */
  const onBoxes = new Map();
  for (const badges of owners.get(page)?.values() ?? []) {
    for (const [key, badge] of badges) {
      let at = picture.indexOf(key);
      if (at < 0 && index) at = boxShowing(index, picture, index.find(key));
      if (at >= 0 && !onBoxes.get(at)?.push(badge)) onBoxes.set(at, [badge]);
    }
  }
  placed.set(picture, onBoxes);

  const inks = new Map(ORDER.map((tone) => [tone, token(TONES[tone].colour)]));
  /** @type {Map<number, {text: string, ink: string}[]>} */
  const tags = new Map();
  /** @type {Map<unknown, Colours>} */
  const tints = new Map();
  for (const [at, badges] of onBoxes) {
    const box = picture.scene.boxes[at];
    const counts = ORDER.map((tone) => ({ tone, count: badges.filter((one) => one.tone === tone).length }));
    const present = counts.filter(({ count }) => count);
    const hides = (badges.length > 1 || box.kind === "group") && !badges.every(({ isEdit }) => isEdit);
    const tagOf = (/** @type {typeof present[0]} */ { tone, count }) => ({
      text: (badges.length === 1 && badges[0].tag) || TONES[tone].glyph + (hides ? ` ${count}` : ""),
      ink: inks.get(tone) ?? "",
    });
    tags.set(at, present.map(tagOf));
    const changes = present.filter(({ tone }) => TONES[tone].isChange);
    if (!changes.length) continue;
    const line = inks.get(changes.length > 1 ? "changed" : changes[0].tone) ?? "";
    const [fill, wash] = [0.28, 0.05].map((share) => mixed(palette.card, line, share));
    tints.set(identityOf(box), { fill, line, wash, ink: palette.text });
  }
  // Operator family colours could be mistaken for change marks.
  const plain = { fill: palette.stub, line: palette.outline, ink: palette.text, wash: palette.background };
  const isComparison = [...(owners.get(page)?.values() ?? [])].some((badges) =>
    [...badges.values()].some(({ tone, isEdit }) => TONES[tone].isChange && !isEdit),
  );
  return {
    tint: isComparison ? (box) => tints.get(identityOf(box)) ?? plain : undefined,
    layer: (frame) => paintBadges(frame, tags, tints),
  };
}

/** @param {Frame} frame @param {Map<number, {text: string, ink: string}[]>} tags @param {Map<unknown, Colours>} tints */
function paintBadges(frame, tags, tints) {
  const { context, scene, palette, zoom, font } = frame;
  const scale = Math.max(1, 0.75 / zoom);
  context.font = `700 ${TAG_SIZE}px ${font}`;
  for (const at of frame.boxes) {
    const own = tags.get(at);
    if (!own) continue;
    const box = scene.boxes[at];
    if (zoom < TAG_ZOOM) {
      const side = DOT_PX / zoom;
      context.fillStyle = own[0].ink;
      context.fillRect(box.x - side / 2, box.y - side / 2, side, side);
      continue;
    }
    const outline = tints.get(identityOf(box))?.line;
    if (outline) {
      context.strokeStyle = outline;
      context.lineWidth = 2;
      context.beginPath();
      context.roundRect(box.x, box.y, box.w, isContainer(box) ? headHeight(box) : box.h, 5);
      context.stroke();
    }
    let x = box.x - 5;
    for (const { text, ink } of own) {
      const colours = { fill: ink, line: palette.background, ink: palette.card };
      paintTag(frame, { x, y: box.y + 5, end: "left", scale }, text, colours);
      x += (tagWidth(text) + 2) * scale;
    }
  }
}
