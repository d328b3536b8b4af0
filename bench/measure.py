"""What is measured on a page that has drawn its graph. Times are in milliseconds."""

import json
from collections.abc import Iterator
from statistics import median

from bench.visit import Visit

ZOOMS = ("fit", "0.03", "0.1", "0.3", "1")
_PEER_NOTCHES = {"opening": 0, "zoomed out": 10}
_QUERIES = ("softmax", "op:Add", "attr:axis")

_AIM = """(() => {
  const { stage } = viewer, { left, top } = stage.canvas.getBoundingClientRect();
  const boxes = stage.picture.scene.boxes.filter((box) => %s), box = boxes[Math.floor(boxes.length * %s)];
  if (!box) return null;
  stage.move({ x: box.x + %s, y: box.y + 12, zoom: 1 });
  const { x, y } = stage.camera;
  return [left + stage.size.width / 2 + box.x + %s - x, top + stage.size.height / 2 + box.y + 12 - y];
})()"""


def await_search(visit: Visit) -> float:
    """Our page fetches its search index after the first picture. How much later it has that."""
    visit.evaluate("bench.until(() => viewer.finder?.index)")
    return (visit.report() - visit.drawn_at) * 1000


def await_shapes(visit: Visit) -> float:
    """The same for its refined shapes."""
    visit.evaluate("bench.until(() => document.body.dataset.shapes === 'refined')")
    return (visit.report() - visit.drawn_at) * 1000


def await_findings(visit: Visit) -> float:
    """The same for its findings."""
    visit.evaluate("bench.until(() => document.body.dataset.findings === 'ready')")
    return (visit.report() - visit.drawn_at) * 1000


def await_answer(visit: Visit) -> float:
    """The same for the answer that its link names."""
    visit.evaluate("bench.until(() => document.querySelector('[role=tabpanel][data-state=ready]'))")
    return (visit.report() - visit.drawn_at) * 1000


def frame_times(visit: Visit) -> dict[str, float]:
    surface = json.dumps(visit.tool.surface)
    times = {}
    for stop, notches in _PEER_NOTCHES.items() if visit.tool.packages else dict.fromkeys(ZOOMS, 0).items():
        if not visit.tool.packages:
            _look_at_middle(visit, 0 if stop == "fit" else float(stop))
        visit.evaluate(f"void bench.zoom({surface}, {notches})")
        times[f"frame {stop}"] = visit.report()
    return times | {"frame": max(times.values())}


def response_times(visit: Visit) -> Iterator[tuple[str, float]]:
    """Of our own page. A model with nothing closed has no time for opening."""
    # The end of the page's idle fetch of its other modules would pass for the result of a click.
    visit.evaluate("bench.until(() => document.body.dataset.modules === 'prefetched')")
    visit.report()
    yield "select", median(_clicks(visit, "box.kind === 'node' || box.kind === 'group'", "box.w / 2"))
    if opening := _clicks(visit, "box.toggle === 'open'", "10"):
        yield "open", median(opening)
    keyboard = visit.page.keyboard
    keyboard.press("/")
    searches = []
    for query in _QUERIES:
        keyboard.press("ControlOrMeta+a")
        visit.evaluate("void bench.response()")
        keyboard.insert_text(query)
        searches.append(visit.report())
    yield "search", median(searches)


def _look_at_middle(visit: Visit, zoom: float) -> None:
    """At the middle box, since the middle of a scene may be bare. Zoom 0 fits the whole."""
    visit.evaluate(f"""{{
      const {{ stage }} = viewer, {{ boxes }} = stage.picture.scene, {{ x, y }} = boxes[boxes.length >> 1];
      stage.fit();
      stage.move({zoom} ? {{ x, y, zoom: Math.max({zoom}, stage.camera.zoom / 2) }} : stage.camera);
    }}""")


def _clicks(visit: Visit, wanted: str, across: str) -> list[float]:
    """Clicks up to three of the boxes that pass the test `wanted`, at `across` from their left."""
    times = []
    for share in (0.5, 0.1, 0.9):
        if point := visit.evaluate(_AIM % (wanted, share, across, across)):
            visit.page.mouse.move(*point)
            visit.page.wait_for_timeout(100)
            visit.evaluate("void bench.response()")
            visit.page.mouse.down()
            visit.page.mouse.up()
            times.append(visit.report())
    return times
