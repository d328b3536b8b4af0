"""python -m bench.shapes: is any shape wrong, and how many are complete?"""

import csv
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

import click
from platformdirs import user_cache_path

from bench import models
from bench.shapes import ours
from bench.shapes.child import Child, ChildError
from bench.shapes.feeds import Pairs
from bench.shapes.judge import Score
from bench.shapes.libraries import LIBRARIES
from bench.shapes.operator_cases import FORMS
from bench.shapes.records import Run
from bench.shapes.references import References

SHARED = Path(__file__).resolve().parents[3] / "shared"
REAL = (*models.SMALL, "minilm_q8", *models.LARGE)
MODEL = click.Path(exists=True, dir_okay=False, path_type=Path)
PARTS = ("real", "corpus", "operators")
COLUMNS = ("values", "dims given", "no dims", *LIBRARIES, "nested", "all graphs", "symbols", "runs", "wrong")


@click.command()
@click.argument("words", nargs=-1)
@click.option("--part", "parts", type=click.Choice(PARTS), multiple=True, help="Check only this part.")
@click.option("--model", "paths", type=MODEL, multiple=True, help="Check this file, and not the usual parts.")
@click.option("--size", "sizes", multiple=True, metavar="DIM=A,B", help="The sizes of a dim in the two runs.")
@click.option("--show", default=3, help="How many wrong values to list for each model.")
@click.option("--gaps", is_flag=True, help="List incomplete values too, first in running order.")
@click.option("--fresh", is_flag=True, help="Run ONNX Runtime and the libraries again.")
@click.option("--seconds", default=120, help="The time limit for each step.")
@click.option("--shared", type=Path, default=SHARED, help="The folder that holds corpus/ and models/.")
@click.option("--cache", type=Path, default=user_cache_path("viewer-bench"), envvar="VIEWER_BENCH_CACHE")
def main(
    words: tuple[str, ...],
    parts: tuple[str, ...],
    paths: tuple[Path, ...],
    sizes: tuple[str, ...],
    show: int,
    gaps: bool,
    fresh: bool,
    seconds: int,
    shared: Path,
    cache: Path,
) -> None:
    """Check the models and cases whose names hold one of WORDS, or all. Exits 1 if a shape is wrong."""
    child = Child(seconds)
    check = Check(References(cache / "shapes", child, fresh=fresh), child, words, show, gaps)
    parts = parts or (() if paths else PARTS)
    try:
        if paths:
            check.models("given models", ((str(path), path) for path in paths), _pairs(sizes), libraries=())
        if "real" in parts:
            check.models("real models", _real(check, shared))
        if "corpus" in parts:
            check.models("corpus", _corpus(check, shared / "corpus"))
        if "operators" in parts:
            check.operator_cases()
    finally:
        child.stop()
    if not check.checked:
        raise click.UsageError("Nothing was checked: no model that runs has such a name.")
    print(f"\n{check.faults} wrong or failed, of {check.checked} values checked")
    sys.exit(1 if check.faults else 0)


class Check:
    def __init__(
        self, references: References, child: Child, words: tuple[str, ...], show: int, gaps: bool
    ) -> None:
        self._references, self._child = references, child
        self._words, self._show, self._gaps = words, show, gaps
        self.faults = self.checked = 0

    def wants(self, name: str) -> bool:
        return not self._words or any(word in name for word in self._words)

    def models(
        self,
        title: str,
        paths: Iterator[tuple[str, Path]],
        sizes: Pairs = (),
        libraries: Collection[str] = LIBRARIES,
    ) -> None:
        columns = [column for column in COLUMNS if column in libraries or column not in LIBRARIES]
        print(f"\n{title:<50}", *(f"{column:>10}" for column in columns))
        total: Counter[str] = Counter()
        idle = []
        for name, path in paths:
            truth = self._references.truth(path, name, sizes)
            if not truth.runs:
                idle.append(f"  {name}: {' '.join(truth.problem.split())[:200]}")
                continue
            try:
                scores = self._child.call(ours.score, path, truth.runs)
            except ChildError as error:
                self._failed(name, error)
                continue
            row = _counts(scores)
            row["runs"] = len(truth.runs)
            for library in libraries:
                claims, score = self._references.library(library, path), Score()
                for run in truth.runs:
                    score.add(claims, run, {k: v for k, v in run.values.items() if k in scores.nodes})
                row[library] = score.complete
                row["behind"] |= (
                    score.complete > row["no dims"] or score.true_dims > scores.formulas.true_dims
                )
            _print_row(name, row, columns, "  behind a library" if row["behind"] else "")
            self._list(scores, "")
            total.update(row, models=1, twice=len(truth.runs) - 1)
        _print_row(f"all {total['models']} that run", total, columns, "")
        print(f"{total['twice']} ran at two sets of sizes; {total['behind']} are behind a library.")
        if idle:
            print(f"{len(idle)} do not run in ONNX Runtime:", *idle, sep="\n")

    def operator_cases(self) -> None:
        cases = self._references.operator_cases()
        print()
        for form in (*FORMS, "resized"):
            total: Counter[str] = Counter()
            for path, expected in cases.items():
                name = f"{form}/{path.stem}"
                if path.parent.name != form.replace("resized", "named") or not self.wants(name):
                    continue
                runs = self._references.truth(path, name).runs if form == "resized" else [expected]
                if form == "resized" and not (runs := [run for run in runs if _is_resized(run, expected)]):
                    continue
                try:
                    scores = self._child.call(ours.score_formulas, path, runs)
                except ChildError as error:
                    self._failed(name, error)
                    continue
                self._list(scores, name)
                total.update(_counts(scores), cases=1)
            print(
                f"operator cases, {form}: {total['cases']} open, {total['values']} values, "
                f"{total['no dims']} complete, {total['wrong']} wrong"
            )

    def _failed(self, name: str, error: ChildError) -> None:
        self.faults += 1
        self.checked += 1
        print(f"{name}: FAILED: {error}")

    def _list(self, scores: ours.Scores, name: str) -> None:
        counts = _counts(scores)
        self.faults += counts["wrong"]
        self.checked += counts["values"] + counts["nested"]
        for part, score in scores.parts().items():
            for label, notes in ("WRONG", score.wrong), ("gap", score.incomplete if self._gaps else {}):
                for key in [key for key in scores.nodes if key in notes][: self._show]:
                    print(f"  {label} ({name or part}) {scores.nodes[key]}: {notes[key]}")


def _pairs(sizes: tuple[str, ...]) -> Pairs:
    found = [re.fullmatch(r"(.+)=(\d+),(\d+)", each) for each in sizes]
    if not all(found):
        raise click.BadParameter("Write a dim's name and two sizes, as in batch=1,2.", param_hint="--size")
    return tuple((each[1], int(each[2]), int(each[3])) for each in found if each)


def _is_resized(run: Run, original: Run) -> bool:
    """Not down to 1, which the runtime broadcasts even where the specification does not."""
    pairs = (zip(shape, original.inputs[name], strict=False) for name, shape in run.inputs.items())
    changed = {size for pair in pairs for size, before in pair if size != before}
    return bool(changed) and 1 not in changed


def _counts(scores: ours.Scores) -> Counter[str]:
    return Counter(
        {
            "values": len(scores.formulas.values),
            "dims given": scores.given.complete,
            "no dims": scores.formulas.complete,
            "nested": len(scores.nested_formulas.values),
            "all graphs": scores.stated[0],
            "all values": scores.stated[1],
            "symbols": scores.symbols,
            "wrong": len({key for score in scores.parts().values() for key in score.wrong}),
        }
    )


def _print_row(name: str, row: Counter[str], columns: list[str], note: str) -> None:
    def cell(column: str) -> str:
        if column in ("values", "nested", "symbols", "runs", "wrong"):
            return str(row[column])
        # Rounded down, so that 100% means all.
        whole = row["all values" if column == "all graphs" else "values"]
        return f"{1000 * row[column] // whole / 10}%" if whole else "-"

    cells = (f"{cell(column):>{max(10, len(column))}}" for column in columns)
    print(f"{name[-50:]:<50}", " ".join(cells) + note, flush=True)


def _real(check: Check, shared: Path) -> Iterator[tuple[str, Path]]:
    for name in filter(check.wants, REAL):
        try:
            yield name, models.original(name, shared / "models").resolve(strict=True)
        except OSError as error:
            print(f"{name} is left out: {error}")


def _corpus(check: Check, folder: Path) -> Iterator[tuple[str, Path]]:
    if not (folder / "index.tsv").exists():
        print(f"The corpus is left out: {folder} has no index.tsv.")
        return
    with (folder / "index.tsv").open(encoding="utf-8", newline="") as lines:
        rows = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
    for row in rows:
        if row["format"] not in ("tensor", "ort") and check.wants(row["file"]):
            yield row["file"], folder / row["file"]


if __name__ == "__main__":
    main()
