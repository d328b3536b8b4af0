"""`viewer export`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from viewer.cli.destination import check_output
from viewer.cli.images import add_image_flags, image_arguments
from viewer.cli.models import model_path, one_model
from viewer.cli.output import print_json, print_message, write_file
from viewer.cli.sizes import add_size_flags, sizes_of
from viewer.errors import ViewerError
from viewer.queries import exports, images
from viewer.settings import Settings
from viewer.workers.pool import ModelRef, Pool

EXTENSIONS = (".json", ".html", ".py", ".svg", ".png", ".dot")


def add_flags(command: ArgumentParser) -> None:
    command.add_argument("model", type=model_path, metavar="MODEL")
    command.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help="its extension sets the format; -: JSON to stdout",
    )
    add_size_flags(command)
    add_image_flags(command)
    command.add_argument("--weights", action="store_true", help="HTML: include the weights, up to 100 MB")
    command.add_argument("--traces", action="store_true", help="HTML: include stack traces and local paths")


def run(arguments: Namespace, settings: Settings, pool: Pool) -> int:
    model = one_model(arguments.model)
    if arguments.output == "-":
        print_json(pool.run(model, exports.model_json(variant=sizes_of(arguments))))
        return 0
    output = Path(arguments.output)
    extension = output.suffix.lower()
    if extension not in EXTENSIONS:
        raise ViewerError("usage", f"Cannot export to {output}. End its name with {' or '.join(EXTENSIONS)}.")
    if extension != ".py":  # The script query makes the same checks.
        check_output(pool, output, model)
    if extension == ".html":
        _write_html(arguments, pool, model, output)
        return 0
    if arguments.weights or arguments.traces:
        raise ViewerError("usage", "--weights and --traces are for standalone HTML. End the name with .html.")
    if extension == ".py":
        if arguments.dim or arguments.shape:
            raise ViewerError(
                "usage", "A script rebuilds the model as it is. Set its sizes with `viewer edit`."
            )
        _write_script(pool, model, output)
        return 0
    if extension == ".json":
        request = exports.model_json(variant=sizes_of(arguments))
    else:
        view, options, variant = image_arguments(arguments, extension)
        request = images.image_of_view(view=view, options=options, variant=variant)
    write_file(output, pool.run(model, request), Path(model.path))
    return 0


def _write_script(pool: Pool, model: ModelRef, output: Path) -> None:
    written = json.loads(pool.run(model, exports.script(path=str(output.absolute()))))
    for weights in written["files"][1:]:
        print_message(f"The weights are in {output.with_name(weights)}. Keep it beside the script.")
    for warning in written["warnings"]:
        print_message(warning)


def _write_html(arguments: Namespace, pool: Pool, model: ModelRef, output: Path) -> None:
    view, _, sizes = image_arguments(arguments, ".html")
    fragment = "#" + (arguments.view or "").strip().partition("#")[2]
    request = exports.standalone_html(
        variant=sizes, weights=arguments.weights, traces=arguments.traces, view=view, fragment=fragment
    )
    page = pool.run(model, request)
    write_file(output, page, Path(model.path))
    if arguments.weights:
        print_message(f"{output} holds the model's weights. Whoever has the page can save them.")
