"""`viewer diff`."""

from argparse import ArgumentParser, Namespace

from viewer.cli.models import model_path, one_model
from viewer.cli.output import print_report
from viewer.errors import ViewerError
from viewer.queries.diff import diff
from viewer.settings import Settings
from viewer.workers.pool import Pool


def add_flags(command: ArgumentParser) -> None:
    command.add_argument("old", type=model_path, metavar="OLD")
    command.add_argument("new", type=model_path, metavar="NEW")
    command.add_argument("--open", action="store_true", help="show both in one drawing, in the browser")
    command.add_argument("--json", action="store_true", help="as JSON")
    command.add_argument(
        "--all", action="store_true", help="list every change, not the first few of each kind"
    )
    command.add_argument("--no-weights", action="store_true", help="do not read the large tensors")


def run(arguments: Namespace, settings: Settings, pool: Pool) -> int:
    old, new = one_model(arguments.old), one_model(arguments.new)
    if arguments.open:
        from viewer.cli import serve
        from viewer.cli.arguments import parse

        return serve.run(parse(["serve", "--compare", old.path, new.path]), settings, pool)
    request = diff(
        old_path=old.path, as_json=arguments.json, everything=arguments.all, weights=not arguments.no_weights
    )
    found = pool.run_decoded(new, request)
    print_report(found["report"], as_json=arguments.json)
    if found["problem"] and not found["different"]:
        raise ViewerError("missing_data", found["problem"])
    return int(found["different"])
