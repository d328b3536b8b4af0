/** The layers that paint boxes' shapes. */

import { captionLeft, isGroupFrame } from "viewer/canvas/frames";
import { hasFarTitle, SHAPE_ZOOM } from "viewer/canvas/paint_far_titles";
import { coloursOf, levelOf } from "viewer/canvas/palette";
import {
  HEADER_HEIGHT,
  headHeight,
  isContainer,
  ROW_HEIGHT,
  rowTop,
  TOGGLE_WIDTH,
} from "viewer/canvas/scene";

/** @import { Frame } from "viewer/canvas/paint" */
/** @import { Box, Rect } from "viewer/canvas/scene" */

/** Below this zoom a node's round corners hardly show, and they cost more than all the rest of it. */
const CORNER_ZOOM = 0.6;

const RADIUS = { node: 5, group: 5, frame: 6, graph: 5, input: 12, output: 12, stub: 8, port: 0 };

/** How far each card of a collapsed stack extends beyond the card in front of it. */
const CARD_STEP = 3;

/** Returns the top card of a collapsed stack, or else the box itself. @param {Box} box @returns {Box} */
export const faceOf = (box) =>
  box.stacked && !isContainer(box) ? { ...box, w: box.w - 2 * CARD_STEP, h: box.h - 2 * CARD_STEP } : box;

/** Paints the backgrounds of open frames and graphs, under everything else. @param {Frame} frame */
export function paintContainers(frame) {
  const { context, scene, palette, pixel, zoom } = frame;
  context.lineWidth = Math.max(1, 0.999 * pixel);
  for (const index of frame.boxes) {
    const box = scene.boxes[index];
    if (!isContainer(box)) continue;
    const { wash, band, line } = levelOf(palette, scene, box);
    const rect = cropped(box, frame.area);
    const radius = RADIUS[box.kind];
    context.fillStyle = wash;
    context.fillRect(rect.x + 1, rect.y + 1, rect.w - 2, rect.h - 2);
    // At a low zoom, this is the group's whole header, and edges are drawn across it.
    if (isGroupFrame(box) && rect.y === box.y) {
      context.fillStyle = band;
      context.fillRect(rect.x + 1, rect.y + 1, rect.w - 2, headHeight(box) - 1);
    }
    context.strokeStyle = line;
    if (zoom < CORNER_ZOOM) {
      context.strokeRect(rect.x, rect.y, rect.w, rect.h);
    } else {
      trace(context, rect, radius, 0.5);
      context.stroke();
    }
  }
}

/** @param {Frame} frame */
export function paintBoxes(frame) {
  if (frame.zoom < SHAPE_ZOOM) return paintBlocks(frame);
  const { context, scene, palette } = frame;
  context.lineWidth = Math.max(1, 0.999 * frame.pixel);
  for (const index of frame.boxes) {
    const box = scene.boxes[index];
    if (box.kind === "port") continue;
    const far = hasFarTitle(box, frame.zoom);
    if (box.kind === "stub") {
      trace(context, box, RADIUS.stub, 0.5);
      fillAndStroke(context, palette.stub, palette.outline);
    } else if (box.kind === "graph") {
      paintGraphHeader(frame, box);
    } else if (isGroupFrame(box)) {
      if (!far) paintGroupHeader(frame, box);
    } else if (box.kind === "node" && frame.zoom < CORNER_ZOOM) {
      paintSquareCard(frame, far ? { ...box, rows: undefined } : box);
    } else {
      const face = faceOf(box);
      if (face !== box) paintCollapsedStack(frame, face);
      paintCard(frame, far && box.kind === "group" ? { ...face, rows: undefined } : face);
    }
    if (box.toggle && !far) paintToggle(frame, box);
  }
}

/** Paints rings around the hovered and selected boxes, and the highlighted stubs. @param {Frame} frame */
export function paintMarks(frame) {
  const { context, scene, palette, zoom } = frame;
  for (const [order, { key, keys, connectors }] of frame.highlights.entries()) {
    if (!key) continue;
    const strength = order === frame.highlights.length - 1 ? 1 : 0.55;
    for (const index of frame.boxes) {
      const box = scene.boxes[index];
      const tone = connectors.get(index);
      if (box.kind === "stub" && tone) {
        context.lineWidth = Math.max(1.5, frame.pixel);
        context.strokeStyle = palette[tone];
        trace(context, box, RADIUS.stub, 0.5);
        context.stroke();
      } else if (box.key && keys.has(box.key) && !tone && scene.boxes[box.parent ?? -1]?.key !== box.key) {
        context.globalAlpha = strength;
        context.lineWidth = Math.max(2, 1.5 / zoom);
        context.strokeStyle = palette.selected;
        trace(context, cropped(box, frame.area), RADIUS[box.kind] + 2, -context.lineWidth);
        context.stroke();
      } else if (box.rows && zoom >= SHAPE_ZOOM) {
        context.globalAlpha = 0.2 * strength;
        context.fillStyle = palette.selected;
        for (const [row, [, , rowKey]] of box.rows.entries()) {
          if (rowKey && keys.has(rowKey))
            context.fillRect(box.x + 1, rowTop(box, row), box.w - 2, ROW_HEIGHT);
        }
      }
      context.globalAlpha = 1;
    }
  }
}

/** @param {Frame} frame */
function paintBlocks({ context, scene, palette, boxes, pixel }) {
  /** @type {Map<string, Box[]>} */
  const byColour = new Map();
  context.lineWidth = 0.999 * pixel;
  for (const index of boxes) {
    const box = scene.boxes[index];
    if (box.kind === "port" || box.kind === "graph" || isGroupFrame(box)) continue;
    const { fill, line } = coloursOf(palette, box);
    // A group that is large enough to show its title needs the paler background.
    const colour =
      box.kind === "stub" ? palette.outline : box.kind === "group" && box.h > 8 * pixel ? fill : line;
    if (box.kind === "group" && colour === fill) {
      context.strokeStyle = line;
      context.strokeRect(box.x - pixel / 2, box.y - pixel / 2, box.w + pixel, box.h + pixel);
    }
    if (!byColour.get(colour)?.push(box)) byColour.set(colour, [box]);
  }
  for (const [colour, batch] of byColour) {
    context.fillStyle = colour;
    for (const box of batch) {
      const height = box.kind === "frame" ? HEADER_HEIGHT : box.h;
      context.fillRect(box.x, box.y, Math.max(box.w, pixel), Math.max(height, pixel));
    }
  }
}

/** Paints the cards under the top card of a collapsed stack. @param {Frame} frame @param {Box} face */
function paintCollapsedStack({ context, palette }, face) {
  const { fill, line } = coloursOf(palette, face);
  for (const shift of [2 * CARD_STEP, CARD_STEP]) {
    trace(context, { ...face, x: face.x + shift, y: face.y + shift }, RADIUS[face.kind], 0.5);
    fillAndStroke(context, fill === line ? palette.card : fill, line);
  }
}

/**
 * Paints a group's header over the edges, so that they do not cross its text or its picker.
 * @param {Frame} frame @param {Box} box
 */
function paintGroupHeader({ context, scene, palette, area }, box) {
  const head = cropped({ ...box, h: headHeight(box) + 1 }, area);
  if (head.h <= 0) return;
  trace(context, head, [RADIUS.frame - 1, RADIUS.frame - 1, 0, 0], 1);
  context.fillStyle = levelOf(palette, scene, box).band;
  context.fill();
}

/**
 * Paints a node: a header in its family's colour, above a card of rows.
 * @param {Frame} frame @param {Box} box
 */
function paintCard({ context, palette }, box) {
  const { fill, line } = coloursOf(palette, box);
  const radius = RADIUS[box.kind];
  const opened = box.kind === "frame";
  const card = { x: box.x, y: box.y, w: box.w, h: opened ? headHeight(box) : box.h };
  const corners = opened ? [radius, radius, 0, 0] : radius;
  if (box.rows) {
    context.fillStyle = palette.card;
    trace(context, card, corners, 0.5);
    context.fill();
    context.fillStyle = fill;
    trace(context, { ...card, h: HEADER_HEIGHT }, [radius, radius, 0, 0], 0);
    context.fill();
  }
  trace(context, card, corners, 0.5);
  fillAndStroke(context, box.rows ? "" : fill, line);
}

/** @param {Frame} frame @param {Box} box */
function paintSquareCard({ context, palette }, box) {
  const { fill, line } = coloursOf(palette, box);
  context.fillStyle = palette.card;
  context.fillRect(box.x, box.y, box.w, box.h);
  context.fillStyle = fill;
  context.fillRect(box.x, box.y, box.w, box.rows ? HEADER_HEIGHT : box.h);
  context.strokeStyle = line;
  context.strokeRect(box.x, box.y, box.w, box.h);
}

/** @param {Frame} frame @param {Box} box */
function paintGraphHeader({ context, palette }, box) {
  trace(context, { ...box, h: headHeight(box) }, [RADIUS.graph, RADIUS.graph, 0, 0], 1);
  context.fillStyle = palette.stub;
  context.fill();
}

/** Paints a plus or a minus sign in a small square. @param {Frame} frame @param {Box} box */
function paintToggle({ context, palette, seen }, box) {
  const x = captionLeft(box, seen) + TOGGLE_WIDTH / 2 + 2.5;
  const y = box.y + HEADER_HEIGHT / 2 + 0.5;
  trace(context, { x: x - 6, y: y - 6, w: 12, h: 12 }, 3, 0);
  fillAndStroke(context, palette.card, box.kind === "graph" ? palette.edge : coloursOf(palette, box).line);
  context.fillStyle = palette.text;
  context.fillRect(x - 3.5, y - 0.5, 7, 1);
  if (box.toggle === "open") context.fillRect(x - 0.5, y - 3.5, 1, 7);
}

/**
 * @param {CanvasRenderingContext2D} context @param {Rect} rect
 * @param {number | number[]} radius @param {number} inset
 */
function trace(context, { x, y, w, h }, radius, inset) {
  context.beginPath();
  context.roundRect(x + inset, y + inset, w - 2 * inset, h - 2 * inset, radius);
}

/** @param {CanvasRenderingContext2D} context @param {string} fill @param {string} stroke */
function fillAndStroke(context, fill, stroke) {
  if (fill) {
    context.fillStyle = fill;
    context.fill();
  }
  context.strokeStyle = stroke;
  context.stroke();
}

/**
 * Clips a frame to the window. A frame can be far larger than the window, which makes rasterising slow.
 * @param {Rect} rect @param {Rect} area
 */
function cropped(rect, area) {
  const spare = area.h / 4;
  const x = Math.max(rect.x, area.x - spare);
  const y = Math.max(rect.y, area.y - spare);
  const right = Math.min(rect.x + rect.w, area.x + area.w + spare);
  const bottom = Math.min(rect.y + rect.h, area.y + area.h + spare);
  return { x, y, w: right - x, h: bottom - y };
}
