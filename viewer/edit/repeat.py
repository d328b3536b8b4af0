import json, shlex


def as_command(edits, model, output):
    return shlex.join(
        ["viewer", "edit", model, "-o", output, *(w for e in edits for w in ("--edit", json.dumps(e)))]
    )


def as_python(edits, model, output):
    return f"import viewer\n\nviewer.save({model!r}, {output!r}, *{edits!r})\n"
