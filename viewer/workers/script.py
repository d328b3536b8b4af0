"""The job that writes a model as a Python script."""

import json
from pathlib import Path

from viewer.workers.session import Session


def script(session: Session, path: str, model_name: str = "") -> bytes:
    from viewer.export.script import write_script

    files, warnings = write_script(session.source, Path(path), model_name)
    return json.dumps({"files": [file.name for file in files], "warnings": warnings}).encode()
