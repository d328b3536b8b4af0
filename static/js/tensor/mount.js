/** Keeps the tensor sheet open on whatever the view state names. The sheet loads when first needed. */

/** @param {import("viewer/shell/model_page").ModelPage} page */
export function mountTensor(page) {
  /** @type {Promise<import("viewer/tensor/sheet").Sheet> | undefined} */
  let sheet;
  function follow() {
    if (!page.backend.tensor || !(sheet || page.store.state.tensor)) return;
    sheet ??= Promise.all([import("viewer/tensor/sheet"), page.addStyle("tensor")]).then(
      ([{ Sheet }]) => new Sheet(page),
    );
    sheet.then((loaded) => loaded.follow());
  }
  page.store.subscribe(follow);
  follow();
}
