/** Reads Scenes as JSON lines, and prints for each the zoom and the number of nodes on its first screen. */

import { readFileSync } from "node:fs";
import { visibleArea } from "viewer/canvas/camera";
import { opening } from "viewer/canvas/opening";
import { Picture } from "viewer/canvas/picture";

/** The canvas in a window of 1280 x 800. */
const SIZE = { width: 899, height: 757 };

for (const line of readFileSync(0, "utf-8").split("\n")) {
  const scene = JSON.parse(line);
  const camera = opening(new Picture(scene), SIZE);
  const { x, y, w, h } = visibleArea(camera, SIZE);
  const nodes = scene.boxes.filter(({ kind }) => kind === "node" || kind === "group");
  const seen = nodes.filter((box) => {
    const [across, down] = [box.x + box.w / 2 - x, box.y + 12 - y];
    return across > 0 && across < w && down > 0 && down < h;
  });
  console.log(JSON.stringify([camera.zoom, seen.length]));
}
