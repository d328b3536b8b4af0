"""`viewer info`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from viewer.cli import progress
from viewer.cli.models import add_size_flags, model_path, models_in, models_in_file, one_model, sizes_of
from viewer.cli.output import print_json, print_message, print_report, print_text
from viewer.errors import ViewerError
from viewer.queries import contents, cost, exports, usage
from viewer.queries.variant import DEFAULT_VARIANT, Variant
from viewer.settings import Settings
from viewer.workers.pool import ModelRef, Pool


def add_flags(command: ArgumentParser) -> None:
    command.add_argument("model", type=model_path, metavar="MODEL", help="a model, or a folder of models")
    form = command.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="as JSON")
    form.add_argument("--csv", choices=("nodes", "weights", "size"), help="print that table as CSV instead")
    form.add_argument("--example", action="store_true", help="print a script that runs it in ONNX Runtime")
    form.add_argument("--dump", action="store_true", help="print every node and weight, for git diff")
    add_size_flags(command)


def run(arguments: Namespace, settings: Settings, pool: Pool) -> int:
    paths, sizes = models_in(arguments.model), sizes_of(arguments)
    if paths[1:] and not (arguments.csv or arguments.example or arguments.dump):
        return _summarise_each(arguments.model, paths, sizes, pool, as_json=arguments.json)
    target = one_model(arguments.model)
    if arguments.csv:
        print_json(pool.run(target, cost.table_csv(table=arguments.csv, variant=sizes)).rstrip(b"\n"))
    elif arguments.dump:
        if sizes != DEFAULT_VARIANT:
            raise ViewerError("usage", "--dump prints the model as it is stored. Leave the sizes out.")
        print_text(pool.run(target, exports.dump()).decode())
    elif arguments.example:
        print_json(pool.run(target, usage.example(variant=sizes)).rstrip(b"\n"))
    else:
        summary = pool.run(target, cost.summary(as_json=arguments.json, variant=sizes))
        print_report(summary.decode(), as_json=arguments.json)
    shown, *others = models_in_file(paths[0], pool)
    if others:
        print_message(
            f"This is {shown}. To see another of its {len(others) + 1} models, name it: {others[0]}"
        )
    return 0


def _summarise_each(folder: Path, files: list[Path], sizes: Variant, pool: Pool, *, as_json: bool) -> int:
    """Summarise every model, each with the overrides that it has a use for. Return 2 if one fails."""
    summaries: list[dict[str, Any]] = []
    failures: list[dict[str, str]] = []
    unused = {name for name, _ in (*sizes.dims, *sizes.shapes, *sizes.values)}
    for done, file in enumerate(files):
        progress.report(f"Reading {file.name}", done / len(files))
        for path in models_in_file(file, pool):
            model, name = ModelRef(str(path)), path.relative_to(folder).as_posix()
            try:
                own = sizes
                if sizes != DEFAULT_VARIANT:
                    names = set(pool.run_decoded(model, contents.settable_names())["names"])
                    own, unused = _only(sizes, names), unused - names
                summaries.append(
                    {"path": name} | json.loads(pool.run(model, cost.summary(as_json=True, variant=own)))
                )
            except ViewerError as error:
                failures.append({"path": name, "error": error.message})
            pool.close(model)
        pool.close(ModelRef(str(file)))
    if unused and summaries:
        raise ViewerError(
            "bad_sizes", f"No model in {folder} has a dim or an input named {min(unused)!r}. Check the name."
        )
    if as_json:
        print_json(json.dumps({"models": summaries, "unreadable": failures}, indent=2).encode())
    elif summaries:
        print_text(pool.run_on_spare(contents.folder_table(summaries=json.dumps(summaries))).decode())
    for failure in failures:
        print_message(f"viewer: {failure['path']}: {failure['error']}")
    return 2 if failures else 0


def _only(sizes: Variant, names: set[str]) -> Variant:
    return Variant(
        dims=tuple(each for each in sizes.dims if each[0] in names),
        shapes=tuple(each for each in sizes.shapes if each[0] in names),
        values=tuple(each for each in sizes.values if each[0] in names),
    )
