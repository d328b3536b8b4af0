/** The layers that paint text. Each size is one pass, because changing the font is slow. */

import { captionLeft, isGroupFrame, titleIndent } from "viewer/canvas/frames";
import { faceOf } from "viewer/canvas/paint_boxes";
import { FAR_ZOOM, hasFarTitle, SHAPE_ZOOM } from "viewer/canvas/paint_far_titles";
import { coloursOf, levelOf } from "viewer/canvas/palette";
import {
  HEADER_HEIGHT,
  isContainer,
  LABEL_LINE_HEIGHT,
  LABEL_SIZE,
  ROW_HEIGHT,
  ROW_SIZE,
  rowTop,
  TEXT_INSET,
  TITLE_SIZE,
  textWidth,
} from "viewer/canvas/scene";

/** @import { Frame } from "viewer/canvas/paint" */
/** @import { Box } from "viewer/canvas/scene" */

/**
 * Returns the baseline that centres a line of text in a band.
 * @param {number} top @param {number} height @param {number} size
 */
const baseline = (top, height, size) => Math.round(top + height / 2 + size * 0.34);

/** @param {Frame} frame */
export function paintBoxText(frame) {
  if (frame.zoom < SHAPE_ZOOM) return;
  const boxes = frame.boxes
    .map((index) => faceOf(frame.scene.boxes[index]))
    .filter((box) => box.kind !== "port");
  if (frame.zoom < FAR_ZOOM)
    return paintTitles(
      frame,
      boxes.filter((box) => !hasFarTitle(box, frame.zoom)),
    );
  paintTitles(frame, boxes);
  paintSmallText(frame, boxes);
}

/** @param {Frame} frame @param {Box[]} boxes */
function paintTitles({ context, palette, font, seen }, boxes) {
  context.font = `600 ${TITLE_SIZE}px ${font}`;
  for (const box of boxes) {
    if (!box.title || box.kind === "stub") continue;
    const y = baseline(box.y, HEADER_HEIGHT, TITLE_SIZE);
    const alone = !box.rows && !box.note && !box.toggle && !isContainer(box);
    context.fillStyle = box.kind === "graph" ? palette.text : coloursOf(palette, box).ink;
    context.textAlign = alone ? "center" : "left";
    context.fillText(box.title, alone ? box.x + box.w / 2 : captionLeft(box, seen) + titleIndent(box), y);
  }
}

/** Paints notes, rows and the names on stubs. @param {Frame} frame @param {Box[]} boxes */
function paintSmallText({ context, palette, font, seen }, boxes) {
  context.font = `${ROW_SIZE}px ${font}`;
  for (const box of boxes) {
    if (box.kind === "stub") {
      context.textAlign = "center";
      context.fillStyle = palette.muted;
      context.fillText(box.title ?? "", box.x + box.w / 2, baseline(box.y, box.h, ROW_SIZE));
      continue;
    }
    if (box.note && isGroupFrame(box)) {
      const x =
        captionLeft(box, seen) + titleIndent(box) + textWidth(box.title ?? "", TITLE_SIZE) + TEXT_INSET;
      context.textAlign = "left";
      context.fillStyle = palette.muted;
      context.fillText(box.note, x, baseline(box.y, HEADER_HEIGHT, TITLE_SIZE));
    } else if (box.note) {
      const alpha = context.globalAlpha;
      context.textAlign = "right";
      context.fillStyle = box.kind === "graph" ? palette.text : coloursOf(palette, box).ink;
      context.globalAlpha = 0.7 * alpha;
      context.fillText(box.note, box.x + box.w - TEXT_INSET, baseline(box.y, HEADER_HEIGHT, TITLE_SIZE));
      context.globalAlpha = alpha;
    }
    context.textAlign = "left";
    for (const [row, [name, text]] of box.rows?.entries() ?? []) {
      const y = baseline(rowTop(box, row), ROW_HEIGHT, ROW_SIZE);
      context.fillStyle = palette.muted;
      context.fillText(name, box.x + TEXT_INSET, y);
      context.fillStyle = palette.text;
      context.fillText(text, box.x + TEXT_INSET + (name ? textWidth(`${name} `, ROW_SIZE) : 0), y);
    }
  }
}

/** @param {Frame} frame */
export function paintLabels({
  context,
  scene,
  picture,
  palette,
  font,
  area,
  zoom,
  highlights,
  marked,
  faint,
}) {
  if (zoom < FAR_ZOOM) return;
  const containers = picture.boxIndex
    .within(area)
    .map((index) => scene.boxes[index])
    .filter(isContainer);
  context.font = `${LABEL_SIZE}px ${font}`;
  context.textAlign = "center";
  for (const index of picture.labelIndex.within(area)) {
    const [x, y, lines, edge, kind] = scene.labels[index];
    if (Boolean(marked?.dim?.edges[edge]) !== faint) continue;
    const tone = highlights.findLast((lit) => lit.edges.has(edge))?.edges.get(edge);
    const around = containers.findLast(
      (box) => box.x < x && x < box.x + box.w && box.y < y && y < box.y + box.h,
    );
    const ground = around ? levelOf(palette, scene, around).wash : palette.background;
    // The last line is painted first, so that no line's background covers the underscores of the line above.
    for (const [number, line] of [...lines.entries()].reverse()) {
      const top = y + number * LABEL_LINE_HEIGHT;
      const width = textWidth(line, LABEL_SIZE);
      context.fillStyle = ground;
      context.fillRect(x - width / 2 - 1, top, width + 2, LABEL_LINE_HEIGHT);
      context.fillStyle = palette[tone ?? (kind === "operand" ? "text" : "muted")];
      context.fillText(line, x, baseline(top, LABEL_LINE_HEIGHT, LABEL_SIZE) - 0.5);
    }
  }
}
