from bench import report
from bench.results import Results, Run


def race(model, **seconds):
    """A number is a run's time; a pair is an outcome and the cap."""
    runs = []
    for tool, times in seconds.items():
        for time in times:
            outcome, value = time if isinstance(time, tuple) else ("drawn", time)
            runs.append(
                Run("race", model, tool.replace("_", "-"), outcome, {"seconds": value} if value else {})
            )
    return next(line for line in report.markdown(Results("", runs=runs)).splitlines() if model in line)


def test_medians_are_held_against_the_faster_peer():
    row = race("piper", viewer=[1, 9, 2], viewer_flat=[4], netron=[20], model_explorer=[5])
    assert row == "| piper | 2.00 | 4.00 | 20.0 | 5.00 | 2.50x | 12x: **missed** | 5.00x | 4x: met |"


def test_a_cap_gives_a_bound_and_a_crash_gives_no_ratio():
    row = race("piper", viewer=[1], viewer_flat=[5], netron=[("capped", 10)], model_explorer=[("crashed", 0)])
    assert (
        row
        == "| piper | 1.00 | 5.00 | > 10.0 | crashed | > 10.00x | 12x: not shown | > 2.00x | 4x: not shown |"
    )


def test_our_own_failure_is_a_miss_even_after_a_good_run():
    assert "| failed | – | 9.00 | – | – | **missed** |" in race(
        "piper", viewer=[1, ("failed", 0)], netron=[9]
    )


def test_the_distance_from_each_floor_is_a_difference_and_a_ratio():
    seconds = {"floor": 0.2, "floor-imports": 0.8, "viewer": 0.6}
    runs = [Run("race", "resnet50", tool, figures={"seconds": time}) for tool, time in seconds.items()]
    assert "| resnet50 | 0.60 | +0.40 s, 3.00x | -0.20 s, 0.75x |" in report.markdown(Results("", runs=runs))


def test_a_million_nodes_are_held_to_a_time_and_a_memory():
    figures = {"nodes_100k": {"seconds": 2.0}, "nodes_1m": {"seconds": 20.0, "server peak": 4100.0}}
    runs = [Run("scale", model, "viewer", figures=each) for model, each in figures.items()]
    row = "| 12x | 20.0 / 2.00 = 10.00x, met | 4,100 (at most 4000: **missed**) |"
    assert row in report.markdown(Results("", runs=runs))


def test_only_the_figures_of_the_page_are_replaced(tmp_path):
    (page := tmp_path / "page.md").write_text(f"above {report.START} old {report.END} below")
    report.write_into(page, "new")
    assert page.read_text() == f"above {report.START}\nnew\n{report.END} below"
