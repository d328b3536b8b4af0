"""`viewer export` to a Python script."""

import json
from pathlib import Path

from viewer.cli.output import print_message
from viewer.queries import exports
from viewer.workers.pool import ModelRef, Pool


def write_script(pool: Pool, model: ModelRef, output: Path) -> None:
    written = json.loads(pool.run(model, exports.script(path=str(output.absolute()))))
    for weights in written["files"][1:]:
        print_message(f"The weights are in {output.with_name(weights)}. Keep it beside the script.")
    for warning in written["warnings"]:
        print_message(warning)
