/** The layers that paint text. Each size is one pass, because changing the font is slow. */

import { SHAPE_ZOOM } from "viewer/canvas/paint_boxes";
import { coloursOf } from "viewer/canvas/palette";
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
  TOGGLE_WIDTH,
  textWidth,
} from "viewer/canvas/scene";

/** @import { Frame } from "viewer/canvas/paint" */
/** @import { Box } from "viewer/canvas/scene" */

/** Below this zoom only titles are painted. */
const SMALL_TEXT_ZOOM = 0.5;

/** The baseline that centres a line of text in a band. @param {number} top @param {number} height @param {number} size */
const baseline = (top, height, size) => Math.round(top + height / 2 + size * 0.34);

/** @param {Frame} frame */
export function paintBoxText(frame) {
  if (frame.zoom < SHAPE_ZOOM) return;
  const boxes = frame.boxes.map((index) => frame.scene.boxes[index]).filter((box) => box.kind !== "port");
  paintTitles(frame, boxes);
  if (frame.zoom >= SMALL_TEXT_ZOOM) paintSmallText(frame, boxes);
}

/** @param {Frame} frame @param {Box[]} boxes */
function paintTitles({ context, palette, font }, boxes) {
  context.font = `600 ${TITLE_SIZE}px ${font}`;
  for (const box of boxes) {
    if (!box.title || box.kind === "stub") continue;
    const y = baseline(box.y, HEADER_HEIGHT, TITLE_SIZE);
    const alone = !box.rows && !box.note && !box.toggle && box.kind !== "graph";
    context.fillStyle = box.kind === "graph" ? palette.text : coloursOf(palette, box).ink;
    context.textAlign = alone ? "center" : "left";
    const indent = box.toggle ? TOGGLE_WIDTH + TEXT_INSET / 2 : TEXT_INSET;
    context.fillText(box.title, box.x + (alone ? box.w / 2 : indent), y);
  }
}

/** Notes, rows and the names on stubs. @param {Frame} frame @param {Box[]} boxes */
function paintSmallText({ context, palette, font }, boxes) {
  context.font = `${ROW_SIZE}px ${font}`;
  for (const box of boxes) {
    if (box.kind === "stub") {
      context.textAlign = "center";
      context.fillStyle = palette.muted;
      context.fillText(box.title ?? "", box.x + box.w / 2, baseline(box.y, box.h, ROW_SIZE));
      continue;
    }
    if (box.note) {
      context.textAlign = "right";
      context.fillStyle = box.kind === "graph" ? palette.text : coloursOf(palette, box).ink;
      context.globalAlpha = 0.7;
      context.fillText(box.note, box.x + box.w - TEXT_INSET, baseline(box.y, HEADER_HEIGHT, TITLE_SIZE));
      context.globalAlpha = 1;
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
export function paintLabels({ context, scene, picture, palette, font, area, boxes, zoom, highlights }) {
  if (zoom < SMALL_TEXT_ZOOM) return;
  const containers = boxes.map((index) => scene.boxes[index]).filter(isContainer);
  context.font = `${LABEL_SIZE}px ${font}`;
  context.textAlign = "center";
  for (const index of picture.labelIndex.within(area)) {
    const [x, y, lines, edge, kind] = scene.labels[index];
    const tone = highlights.findLast((lit) => lit.edges.has(edge))?.edges.get(edge);
    const around = containers.findLast(
      (box) => box.x < x && x < box.x + box.w && box.y < y && y < box.y + box.h,
    );
    const ground = around?.kind === "frame" ? coloursOf(palette, around).wash : palette.background;
    for (const [number, line] of lines.entries()) {
      const top = y + number * LABEL_LINE_HEIGHT;
      const width = textWidth(line, LABEL_SIZE);
      context.fillStyle = ground;
      context.fillRect(x - width / 2 - 1, top, width + 2, LABEL_LINE_HEIGHT);
      context.fillStyle = palette[tone ?? (kind === "operand" ? "text" : "muted")];
      context.fillText(line, x, baseline(top, LABEL_LINE_HEIGHT, LABEL_SIZE) - 0.5);
    }
  }
}
