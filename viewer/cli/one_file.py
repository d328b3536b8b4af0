"""`viewer export` to a one-file page."""

import sys
from argparse import Namespace
from pathlib import Path

from viewer.cli.output import write_file
from viewer.cli.sizes import sizes_of
from viewer.workers.pool import Pool, Target


def write_page(arguments: Namespace, pool: Pool, model: Target, output: Path) -> None:
    opening = ('{"grouping":"flat"}', "#v=1&grouping=flat") if arguments.flat else ()
    choices = sizes_of(arguments), arguments.weights, arguments.traces
    write_file(output, pool.run(model, "one_file", *choices, "", *opening))
    if arguments.weights:
        print(f"{output} holds the model's weights. Whoever has the page can save them.", file=sys.stderr)
