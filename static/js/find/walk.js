/** Moves the selection along the drawn edges with the arrow keys. */

import { isConnector, isContainer, valuesOn } from "viewer/canvas/scene";

/** @import { Picture } from "viewer/canvas/picture" */
/** @import { Box } from "viewer/canvas/scene" */
/** @import { ModelPage } from "viewer/shell/model_page" */

/** @type {Record<string, [isVertical: boolean, sign: number]>} */
const WAYS = { ArrowUp: [true, -1], ArrowDown: [true, 1], ArrowLeft: [false, -1], ArrowRight: [false, 1] };

export class Walk {
  /** @type {{from: string, to: string, sign: number} | undefined} The last step along the flow. */
  #last;
  #page;
  #boxShowing;

  /**
   * @param {ModelPage} page @param {(key: string) => number} boxShowing Finds the box for a part that has no box or edge of its own.
   */
  constructor(page, boxShowing) {
    this.#page = page;
    this.#boxShowing = boxShowing;
  }

  /**
   * Takes one step, and returns the new box. Returns false if there is no starting point.
   * @param {string} arrow
   */
  step(arrow) {
    const { picture } = this.#page.stage;
    const { selection } = this.#page.store.state;
    if (!picture || !selection) return false;
    const { boxes, horizontal = false } = picture.scene;
    const [isVertical, sign] = WAYS[arrow];
    const here = picture.indexOf(selection);
    const origin = picture.locate(selection);
    if (here < 0 && !picture.links.edgesOfValue.has(selection)) {
      const host = this.#boxShowing(selection);
      return host >= 0 && this.#go(boxes[host], sign);
    }
    if (!origin) return false;
    /** @param {{x: number, y: number, w: number, h: number}} box */
    const across = (box) =>
      horizontal ? box.y + box.h / 2 - origin.y - origin.h / 2 : box.x + box.w / 2 - origin.x - origin.w / 2;
    /** @param {Box} box */
    const along = (box) =>
      horizontal ? gap(box.x, box.w, origin.x, origin.w) : gap(box.y, box.h, origin.y, origin.h);
    /** @param {Box[]} some */
    const nearest = (some) => least(some, (box) => along(box) * 2 + Math.abs(across(box)));
    const last = this.#last?.to === selection ? this.#last : undefined;

    if (isVertical !== horizontal) {
      const onward = neighbours(picture, selection, sign < 0);
      const back = last?.sign === -sign ? onward.find((box) => box.key === last.from) : undefined;
      const next = back ?? nearest(onward);
      if (next) this.#last = { from: selection, to: keyOf(next, sign), sign };
      return this.#go(next, sign);
    }
    // A sideways step goes to another box that the last step could have reached, or else to a neighbouring
    // box.
    const others = last ? neighbours(picture, last.from, last.sign < 0) : [];
    /** @param {Box} box */
    const isThatWay = (box) =>
      box.key !== selection && (Math.sign(across(box)) || Math.sign(boxes.indexOf(box) - here)) === sign;
    const other = least(others.filter(isThatWay), (box) => Math.abs(across(box)));
    if (other && last) this.#last = { ...last, to: keyOf(other, last.sign) };
    const isBeside = (/** @type {Box} */ box) =>
      box.parent === boxes[here]?.parent &&
      Boolean(box.key) &&
      !isConnector(box) &&
      along(box) === 0 &&
      isThatWay(box);
    return this.#go(other ?? nearest(boxes.filter(isBeside)), last?.sign ?? 1);
  }

  /** @param {Box | undefined} box @param {number} sign */
  #go(box, sign) {
    if (box) this.#page.goTo(keyOf(box, sign), "replace");
    return box;
  }
}

/**
 * Returns the key to select. For a collapsed stack, that is the instance at the nearer end.
 * @param {Box} box @param {number} sign
 */
function keyOf({ kind, members, key = "" }, sign) {
  return (kind === "group" && members?.at(sign < 0 ? -1 : 0)) || key;
}

/**
 * Returns the boxes that one step can reach. No edge need join a body's input or output to the outside, as
 * for a value that a Loop carries, so from there the step continues from the frame around it.
 * @param {Picture} picture @param {string} key @param {boolean} up
 */
function neighbours(picture, key, up) {
  const { boxes } = picture.scene;
  // A value that a body returns unchanged has a box at each end.
  const own = [...boxes.keys()].filter((at) => boxes[at].key === key && isTerminal(boxes[at]));
  let found = joinedTo(picture, key, own.length ? own : [picture.indexOf(key)], up);
  let frame = boxes[own.at(up ? 0 : -1) ?? -1]?.parent;
  for (; !found.length && frame !== undefined; frame = boxes[frame].parent) {
    found = joinedTo(picture, key, [frame], up);
  }
  return found;
}

/** @param {Box} box */
const isTerminal = ({ kind }) => kind === "input" || kind === "output";

/**
 * Returns the boxes at the other ends of the edges that enter or leave some boxes.
 * @param {Picture} picture @param {string} key
 * @param {number[]} starts Indexes of boxes, or -1 to follow the edges that carry the value `key`.
 * @param {boolean} up
 */
function joinedTo(picture, key, starts, up) {
  const { boxes, edges } = picture.scene;
  const { edgesInto, edgesFrom, edgesOfValue, connectorsOfValue } = picture.links;
  const onward = up ? edgesInto : edgesFrom;
  const [here] = starts;
  const inside = new Set(starts);
  if (here >= 0 && isContainer(boxes[here])) {
    for (let at = here + 1; at < boxes.length; at++) if (inside.has(boxes[at].parent ?? -1)) inside.add(at);
  }
  const waiting = new Set(
    here < 0 ? edgesOfValue.get(key) : [...inside].flatMap((at) => onward.get(at) ?? []),
  );
  const values = new Set(here < 0 ? [key] : [...waiting].flatMap((edge) => valuesOn(edges[edge])));
  const found = new Set([here]);
  for (const edge of waiting) {
    const end = up ? edges[edge].source : edges[edge].target;
    const box = boxes[end];
    if (inside.has(end) && box.kind !== "stub") continue;
    if (!isConnector(box)) {
      found.add(end);
      continue;
    }
    const peers =
      box.kind === "stub"
        ? connectorsOfValue.get(box.key ?? "")?.filter((at) => boxes[at].kind === "stub")
        : [end];
    const next = (peers ?? []).flatMap((at) => onward.get(at) ?? []);
    for (const further of next)
      if (valuesOn(edges[further]).some((value) => values.has(value))) waiting.add(further);
    // A port that leads nowhere belongs to its frame's own node, as a Loop's trip count does.
    if (!next.length && box.kind === "port" && box.parent !== undefined) found.add(box.parent);
  }
  found.delete(here);
  return [...found].map((at) => boxes[at]).filter((box) => box.key && box.key !== key);
}

/**
 * Returns the distance between two intervals on one axis.
 * @param {number} start @param {number} size @param {number} otherStart @param {number} otherSize
 */
function gap(start, size, otherStart, otherSize) {
  return Math.max(0, start - otherStart - otherSize, otherStart - start - size);
}

/** @param {Box[]} boxes @param {(box: Box) => number} cost @returns {Box | undefined} */
function least(boxes, cost) {
  return boxes.reduce((best, box) => (cost(box) < cost(best) ? box : best), boxes[0]);
}
