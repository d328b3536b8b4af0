"""Runs the page's unit tests, and gives their fixtures to the Python code that must agree with the page."""

import json
import subprocess
from pathlib import Path

import playwright
import pytest
from msgspec import Struct

from viewer.export.csv_table import csv_table
from viewer.export.profile_text import time_text
from viewer.ir.text import bytes_text, count_text, counted, list_text

HERE = Path(__file__).parent


def fixture(name):
    return json.loads((HERE / "fixtures" / f"{name}.json").read_text("utf-8"))


FIGURES = fixture("figures")


def test_the_unit_tests_pass():
    # Playwright brings its own Node.js, so this test never has to skip.
    [node] = (Path(playwright.__file__).parent / "driver").glob("node*")
    files = sorted(file.name for file in HERE.glob("*.test.js"))
    assert files
    command = [node, "--import", "./setup.js", "--test", *files]
    done = subprocess.run(command, cwd=HERE, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("name", "write"), [("count", count_text), ("bytes", bytes_text), ("counted", counted)]
)
def test_figures_are_written_as_on_the_page(name, write):
    assert [write(*case[:-1]) for case in FIGURES[name]] == [case[-1] for case in FIGURES[name]]


def test_times_are_rounded_as_on_the_page():
    for microseconds, text in FIGURES["time"]:
        assert time_text(microseconds) == text.replace("µ", "u")


def test_lists_are_cut_as_on_the_page():
    for length, most, text in FIGURES["list"]:
        assert list_text([str(at) for at in range(length)], most) == text


def test_csv_cells_are_escaped_as_on_the_page():
    class Row(Struct):
        cell: object
        end: int = 0

    cells, fields = zip(*fixture("csv"), strict=True)
    lines = csv_table(Row, [Row(cell) for cell in cells]).decode().split("\n")
    assert lines[1:-1] == [f"{field},0" for field in fields]
