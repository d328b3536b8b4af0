"""`viewer info`."""

from argparse import Namespace

from viewer.cli.models import one_model
from viewer.cli.output import print_json, print_text
from viewer.cli.sizes import sizes_of
from viewer.settings import Settings
from viewer.workers.pool import Pool


def run(arguments: Namespace, settings: Settings, pool: Pool) -> int:
    target, sizes = one_model(arguments.model), sizes_of(arguments)
    if arguments.csv:
        print_json(pool.run(target, "table_csv", arguments.csv, sizes).rstrip(b"\n"))
    elif arguments.json:
        print_json(pool.run(target, "summary", True, sizes))
    else:
        print_text(pool.run(target, "summary", False, sizes).decode())
    return 0
