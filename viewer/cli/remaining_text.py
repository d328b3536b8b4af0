"""Tells the sender of a link what text stays in the copy."""

import json

from viewer.cli.output import print_message, print_text
from viewer.queries import exports
from viewer.terminal import terminal_text
from viewer.workers.pool import ModelRef, Pool

_HEADING = "Text that stays in the copy, besides the names of nodes and values:"
_MOST_SHOWN = 12
_LONGEST_SHOWN = 200


def summarise_text(pool: Pool, target: ModelRef, weights: bool, traces: bool) -> None:
    """Print the start of each list on stderr."""
    print_message(_HEADING)
    is_cut = False
    for place in json.loads(
        pool.run(target, exports.remaining_text(weights=weights, traces=traces, most=_MOST_SHOWN))
    ):
        print_message(f"  {place['place']} ({place['count']:,})")
        for text in place["texts"]:
            print_message(f"    {text[:_LONGEST_SHOWN]}{'…' * (len(text) > _LONGEST_SHOWN)}")
            is_cut |= len(text) > _LONGEST_SHOWN or place["count"] > _MOST_SHOWN
    if is_cut:
        print_message("This list is shortened. With --dry-run it is whole, and nothing is sent.")


def list_text(pool: Pool, target: ModelRef, weights: bool, traces: bool) -> None:
    """Print all of it on stdout, one text a line."""
    lines = [_HEADING]
    for place in json.loads(pool.run(target, exports.remaining_text(weights=weights, traces=traces))):
        lines.append(f"  {place['place']} ({place['count']:,})")
        lines += [f"    {terminal_text(text)}" for text in place["texts"]]
    print_text("\n".join(lines))
