"""The flags that choose what `viewer export` draws, and how."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from viewer.errors import ViewerError
from viewer.queries.variant import Variant, read_variant

_WORDS = ("root", "all", "grouping")
_LISTS = ("open", "closed", "picks", "unrolled", "options", "only")
"""With _WORDS, the fields of a View, as static/js/state/view_state.js writes them in a link."""


def add_image_flags(command: ArgumentParser) -> None:
    flags = command.add_argument_group("images (.svg, .png, .dot) and the first picture of a page (.html)")
    flags.add_argument("--flat", action="store_true", help="draw nodes without their groups")
    flags.add_argument("--expand", action="store_true", help="open every group, subgraph and call")
    flags.add_argument("--root", "--group", metavar="NAME", help="draw one graph or group, by name or key")
    flags.add_argument("--view", metavar="LINK", help="draw what a link copied from the page shows; quote it")
    flags.add_argument("--horizontal", action="store_true", help="lay out left to right")
    flags.add_argument("--theme", choices=("light", "dark"), default="light", help="default: light")
    flags.add_argument("--scale", type=_scale, metavar="N", help="default: 2 for a PNG that fits, else 1")
    flags.add_argument("--transparent", action="store_true", help="leave the background out")


def image_arguments(arguments: Namespace, suffix: str) -> tuple[bytes, bytes, Variant]:
    """Return the view, the image options and the variant. Flags override the link."""
    import json
    from urllib.parse import unquote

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
    look = {name: getattr(arguments, name) for name in ("theme", "scale", "transparent")}
    sizes = read_variant(
        [*lists.get("dim", ()), *(arguments.dim or ())], [*lists.get("shape", ()), *(arguments.shape or ())]
    )
    return json.dumps(view).encode(), json.dumps(look | {"format": suffix[1:]}).encode(), sizes


def _link_fields(link: str) -> dict[str, str]:
    fields = dict(re.findall(r"[#&](\w+)=([^&]*)", "#" + link.strip().partition("#")[2]))
    if not fields and not re.match(r"\s*(https?|file)://", link):
        raise ViewerError("usage", f"{link!r} is not a link. Copy the page's address, and put it in quotes.")
    if list(fields) == ["v"]:
        raise ViewerError("usage", "The link ends at its first &. Put it in quotes.")
    return fields


def _scale(text: str) -> float:
    try:
        if 0 < float(text) <= 100:
            return float(text)
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is not a number above 0 and up to 100")
