"""What a link shows in a real browser, leaving out what a release may restyle: positions and wording."""

_SEEN = """() => {
  const { stage, store } = viewer, { scene } = stage.picture;
  const shown = (css) => [...document.querySelectorAll(css)].filter((each) => each.checkVisibility());
  const parts = scene.boxes.filter((box) => ["node", "group", "frame"].includes(box.kind));
  const anchor = store.state.camera && stage.picture.boxOf(store.state.camera.key);
  const { x, y, zoom } = stage.camera;
  return {
    boxes: parts.map((box) => `${box.kind} ${box.key}`).sort(),
    horizontal: Boolean(scene.horizontal),
    camera: anchor && [Math.round(x - anchor.x), Math.round(y - anchor.y), zoom],
    selected: stage.selected.key,
    batch: JSON.stringify(scene.labels).match(/(batch|\\d+)\\W+20/)?.[1] ?? null,
    search: shown("#find input")[0]?.value ?? null,
    hit: shown(".find-count")[0]?.textContent.match(/\\d+/g) ?? null,
    outline: shown(".outline-row").length > 0,
    trace: shown(".trace-end").length,
    minimap: shown("#minimap").length > 0,
    tab: shown("[role=tabpanel][data-state=ready]")[0]?.id ?? null,
    colour: document.querySelector("#colour-by")?.value || "",
    verdict: shown("[data-verdict]")[0]?.dataset.verdict ?? null,
    greatest: shown("dialog.tensor [data-figure=max] dd")[0]?.textContent ?? null,
    state: { ...store.state },
  };
}"""


def follow(driver, url):
    driver.page.goto("about:blank")
    driver.open(url)
    driver.wait_for_shapes()


def seen(driver):
    return driver.page.evaluate(_SEEN)
