"""`viewer export`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from viewer.cli.destination import check_output
from viewer.cli.images import add_image_flags, image_arguments
from viewer.cli.models import model_path, one_model
from viewer.cli.output import print_json, write_file
from viewer.cli.script import write_script
from viewer.cli.sizes import add_size_flags, sizes_of
from viewer.cli.standalone import write_page
from viewer.errors import ViewerError
from viewer.settings import Settings
from viewer.workers.pool import Pool

EXPORTERS = {
    ".json": "model_json",
    ".html": "one_file",
    ".py": "script",
    ".svg": "image_of_view",
    ".png": "image_of_view",
    ".dot": "image_of_view",
}
"""The job that makes each kind of file."""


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
        print_json(pool.run(model, EXPORTERS[".json"], sizes_of(arguments)))
        return 0
    output = Path(arguments.output)
    job = EXPORTERS.get(output.suffix.lower())
    if job is None:
        raise ViewerError("usage", f"Cannot export to {output}. End its name with {' or '.join(EXPORTERS)}.")
    if job != "script":  # That job makes the same checks.
        check_output(pool, output, model)
    if job == "one_file":
        write_page(arguments, pool, model, output)
        return 0
    if arguments.weights or arguments.traces:
        raise ViewerError("usage", "--weights and --traces are for a one-file page. End the name with .html.")
    if job == "script":
        if arguments.dim or arguments.shape:
            raise ViewerError(
                "usage", "A script rebuilds the model as it is. Set its sizes with `viewer edit`."
            )
        write_script(pool, model, output)
        return 0
    is_image = job == "image_of_view"
    given = image_arguments(arguments, output.suffix.lower()) if is_image else (sizes_of(arguments),)
    write_file(output, pool.run(model, job, *given), Path(model.path))
    return 0
