"""`viewer info`."""

from argparse import Namespace

from viewer.cli.models import one_model
from viewer.cli.output import print_json, print_text
from viewer.cli.sizes import sizes_of
from viewer.settings import Settings
from viewer.workers.pool import Pool


def run(arguments: Namespace, settings: Settings, pool: Pool) -> int:
    summary = pool.run(one_model(arguments.model), "summary", arguments.json, sizes_of(arguments))
    if arguments.json:
        print_json(summary)
    else:
        print_text(summary.decode())
    return 0
