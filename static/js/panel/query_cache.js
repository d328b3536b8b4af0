/** Caches query results until the shape overrides or the model's file change. */

/** @import { ModelIndex } from "viewer/find/model_index" */
/** @import { ModelPage } from "viewer/shell/model_page" */

const isSettled = () => ["refined", "failed"].includes(document.body.dataset.shapes ?? "");

/** Waits until shape inference has finished, so that a query uses the sizes in the link. */
export async function shapesSettled() {
  // A reload announces its first shapes just before it requests the refined shapes.
  await new Promise((resume) => setTimeout(resume));
  if (isSettled()) return;
  await new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (!isSettled()) return;
      observer.disconnect();
      resolve(null);
    });
    observer.observe(document.body, { attributeFilter: ["data-shapes"] });
  });
}

/** @type {WeakMap<ModelPage, Map<string, Promise<any>>>} */
const kept = new WeakMap();

/**
 * Runs a query once, and shares its result between all callers.
 * @param {ModelPage} page @param {string} name
 */
export async function cachedQuery(page, name) {
  await shapesSettled();
  const answers = kept.get(page) ?? new Map();
  if (!kept.has(page)) page.events.addEventListener("shapes", () => answers.clear());
  kept.set(page, answers);
  if (!answers.has(name)) {
    const asked = page.backend.query(name);
    answers.set(name, asked);
    asked.catch(() => answers.get(name) === asked && answers.delete(name));
  }
  return answers.get(name);
}

/**
 * Returns the search index, or undefined before the page's "index" event.
 * @param {ModelPage} page @returns {ModelIndex | undefined}
 */
export const indexOf = (page) => Reflect.get(page, "finder")?.index;
