from collections import Counter
from dataclasses import replace

import pytest

from bench.load_report import Outcome, write_into
from bench.load_team import Figure

# The slowest twentieth lies beyond the 95th percentile.
ALONE = [("scene", 0.25)] * 19 + [("index", 9.0)]
GOOD = Outcome(ALONE, [("scene", 0.75)] * 20, Counter(upload=1, run=1), [], 1000)


@pytest.mark.parametrize(
    ("change", "miss"),
    [
        ({"beside": [("scene", 0.1)] * 18 + [("scene", 1.0)] * 2}, "grew 4.0x"),
        ({"beside": []}, "no reader"),
        ({"failures": ["500", "500"]}, "2 x 500"),
        ({"memory_mb": 9000}, "9,000 MB"),
        ({"done": Counter(run=1)}, "no upload"),
        ({"team": [Figure("Overtaken", 1, 0), Figure("Processes", 4, 4)]}, "Overtaken: 1"),
    ],
)
def test_each_limit_can_be_missed(change, miss):
    assert GOOD.misses() == []
    [found] = replace(GOOD, **change).misses()
    assert miss in found


def test_figures_replace_only_their_section(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("before\n<!-- load figures -->\nstale\n<!-- end of load figures -->\nafter\n")
    write_into(page, GOOD)
    lines = page.read_text().splitlines()
    assert (lines[0], lines[-1], "stale" in lines) == ("before", "after", False)
    assert "| Readers' 95th percentile | 250 ms alone, 750 ms beside them: 3.0x | 3x |" in lines
