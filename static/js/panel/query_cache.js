/** Keeps what is worked out from the model in step with the sizes and the file on show. */

/** @import { ModelIndex } from "viewer/find/model_index" */
/** @import { ModelPage } from "viewer/shell/model_page" */

const isSettled = () => ["refined", "failed"].includes(document.body.dataset.shapes ?? "");

/** Resolves once no other shapes are on their way, so that an answer is for the sizes in the link. */
export async function shapesSettled() {
  // A reload announces its quick shapes just before it asks for the refined ones.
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

/** An answer that is asked for once, however many parts of the page read it. @param {ModelPage} page @param {string} name */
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

/** Undefined until the page's "index" event. @param {ModelPage} page @returns {ModelIndex | undefined} */
export const indexOf = (page) => Reflect.get(page, "finder")?.index;
