"""`viewer export` to a Python script."""

import json
import sys
from pathlib import Path

from viewer.workers.pool import Pool, Target


def write_script(pool: Pool, model: Target, output: Path) -> None:
    written = json.loads(pool.run(model, "script", str(output.absolute())))
    for weights in written["files"][1:]:
        print(f"The weights are in {output.with_name(weights)}. Keep it beside the script.", file=sys.stderr)
    for warning in written["warnings"]:
        print(warning, file=sys.stderr)
