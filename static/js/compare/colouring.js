/** The marks of a comparison, for exported images. */

import { changesOf } from "viewer/compare/changes";
import { badgesShown, TONES } from "viewer/overlay/badges";
import { mixed, token } from "viewer/overlay/tags";
import { indexOf } from "viewer/panel/query_cache";

/** @import { Badge } from "viewer/overlay/badges" */
/** @import { ModelPage } from "viewer/shell/model_page" */

const MARKS = /** @type {const} */ (["added", "removed", "changed"]);

/** Returns the change marks as a Colouring (see viewer/export/look.py). @param {ModelPage} page */
export async function changesColouring(page) {
  // Closed groups are marked only once the index says what they hold.
  await Promise.all([changesOf(page).loadWhole(), indexed(page)]);
  page.stage.paintNow();
  const [card, ink, line, fill] = ["panel", "text", "border", "raised"].map(token);
  const tints = MARKS.map((tone) => {
    const colour = token(TONES[tone].colour);
    return { fill: mixed(card, colour, 0.28), line: colour, ink, wash: mixed(card, colour, 0.05) };
  });
  /** @type {Map<number, Badge[]>} */
  const badges = badgesShown(page);
  const boxes = page.stage.picture?.scene.boxes.map((_, at) => {
    const counts = MARKS.map((tone) => badges.get(at)?.filter((badge) => badge.tone === tone).length ?? 0);
    const texts = MARKS.flatMap((tone, n) => (counts[n] ? [`${TONES[tone].glyph}${counts[n]}`] : []));
    const tint = texts.length > 1 ? MARKS.indexOf("changed") : counts.findIndex(Boolean);
    return [tint + 1, texts.join(" ")];
  });
  const [old, next] = page.model.sides ?? [];
  return {
    title: "Changes",
    note: `From ${old.name} to ${next.name}`,
    tints: [{ fill, line, ink, wash: token("bg") }, ...tints],
    boxes,
    swatches: MARKS.map((tone, n) => [`${TONES[tone].glyph} ${tone}`, tints[n]]),
  };
}

/** @param {ModelPage} page */
const indexed = (page) =>
  indexOf(page) ?? new Promise((resolve) => page.events.addEventListener("index", resolve, { once: true }));
