"""`viewer export`."""

import json
import re
from argparse import ArgumentParser, Namespace
from pathlib import Path
from urllib.parse import unquote

from viewer.cli.arguments import number_type
from viewer.cli.destination import check_output, write_file
from viewer.cli.models import add_size_flags, model_path, one_model, sizes_of
from viewer.cli.output import print_json, print_message
from viewer.errors import ViewerError
from viewer.queries import exports
from viewer.queries.variant import Variant, read_variant
from viewer.settings import Settings
from viewer.workers.pool import ModelRef, Pool

EXTENSIONS = (".json", ".html", ".py", ".svg", ".png", ".pdf", ".dot")
_WORDS = ("root", "all", "grouping")
_LISTS = ("open", "closed", "picks", "unrolled", "options", "only")
"""With _WORDS, the fields of a View, as static/js/state/view_state.js writes them in a link."""
_SCALE = number_type(float, lambda text: 0 < float(text) <= 100, "a number above 0 and up to 100")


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
    is_image = Path(arguments.output).suffix.lower() in (".svg", ".png", ".pdf")
    if (arguments.aspect is not None or arguments.selection) and not is_image:
        raise ViewerError(
            "usage", "--aspect and --selection are for images. End the name with .svg, .png or .pdf."
        )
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
        request = exports.image_of_view(view=view, options=options, variant=variant)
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


def add_image_flags(command: ArgumentParser) -> None:
    flags = command.add_argument_group(
        "images (.svg, .png, .pdf, .dot) and the first picture of a page (.html)"
    )
    flags.add_argument("--flat", action="store_true", help="draw nodes without their groups")
    flags.add_argument("--expand", action="store_true", help="open every group, subgraph and call")
    flags.add_argument("--root", "--group", metavar="NAME", help="draw one graph or group, by name or key")
    flags.add_argument("--view", metavar="LINK", help="draw what a link copied from the page shows; quote it")
    flags.add_argument("--horizontal", action="store_true", help="lay out left to right")
    flags.add_argument("--aspect", metavar="W:H", help="wrap an image into columns or rows near this shape")
    flags.add_argument("--selection", action="store_true", help="mark what the link of --view has selected")
    flags.add_argument("--theme", choices=("light", "dark"), default="light", help="default: light")
    flags.add_argument("--scale", type=_SCALE, metavar="N", help="default: 2 for a PNG that fits, else 1")
    flags.add_argument("--transparent", action="store_true", help="leave the background out")


def image_arguments(arguments: Namespace, suffix: str) -> tuple[bytes, bytes, Variant]:
    """Return the view, the image options and the variant. Flags override the link."""
    link = _link_fields(arguments.view) if arguments.view else {}
    lists = {name: [unquote(each) for each in text.split(",") if each] for name, text in link.items()}
    view: dict[str, object] = {name: unquote(link[name]) for name in _WORDS if name in link}
    view |= {name: lists[name] for name in _LISTS if name in link}
    if arguments.root is not None:
        view["root"] = arguments.root
    if arguments.flat:
        view["grouping"] = "flat"
    if arguments.expand:
        view |= {"all": "open", "closed": []}
    if arguments.horizontal:
        view["options"] = [*lists.get("options", ()), "horizontal"]
    look = {name: getattr(arguments, name) for name in ("theme", "scale", "transparent", "aspect")}
    if arguments.selection:
        look["selection"] = lists.get("selected") or [unquote(link.get("sel", ""))]
        if not any(look["selection"]):
            raise ViewerError("usage", "--selection needs --view with a link in which something is selected.")
    fields = ("dim", "shape", "input_value")
    sizes = read_variant(*([*lists.get(name, ()), *(getattr(arguments, name) or ())] for name in fields))
    return json.dumps(view).encode(), json.dumps(look | {"format": suffix[1:]}).encode(), sizes


def _link_fields(link: str) -> dict[str, str]:
    fields = dict(re.findall(r"[#&](\w+)=([^&]*)", "#" + link.strip().partition("#")[2]))
    if not fields and not re.match(r"\s*(https?|file)://", link):
        raise ViewerError("usage", f"{link!r} is not a link. Copy the page's address, and put it in quotes.")
    if list(fields) == ["v"]:
        raise ViewerError("usage", "The link ends at its first &. Put it in quotes.")
    return fields
