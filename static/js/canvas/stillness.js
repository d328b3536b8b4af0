/** Lets work that can wait give way to zooming and panning, which need every frame. */

const STILL_MS = 120;

let movedAt = -Infinity;

/** Notes that the user has moved the camera. */
export function noteMove() {
  movedAt = performance.now();
}

/** Resolves once the user has not moved the camera for a moment. */
export async function untilStill() {
  while (performance.now() - movedAt < STILL_MS)
    await new Promise((resume) => setTimeout(resume, STILL_MS / 2));
}
