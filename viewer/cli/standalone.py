"""`viewer export` to standalone HTML."""

from argparse import Namespace
from pathlib import Path

from viewer.cli.images import image_arguments
from viewer.cli.output import print_message, write_file
from viewer.queries import exports
from viewer.workers.pool import ModelRef, Pool


def write_page(arguments: Namespace, pool: Pool, model: ModelRef, output: Path) -> None:
    view, _, sizes = image_arguments(arguments, ".html")
    fragment = "#" + (arguments.view or "").strip().partition("#")[2]
    request = exports.standalone_html(
        variant=sizes, weights=arguments.weights, traces=arguments.traces, view=view, fragment=fragment
    )
    page = pool.run(model, request)
    write_file(output, page, Path(model.path))
    if arguments.weights:
        print_message(f"{output} holds the model's weights. Whoever has the page can save them.")
