"""The query behind the Run tab's choice of runtimes."""

from viewer.queries.query import AccessRule, Route, query
from viewer.queries.session import Session


@query(
    Route("/answers/run-runtimes", AccessRule.MANAGE),
    worker="background",
    cached=True,
    comparison="both",
    idle_timeout=2,
)
def run_runtimes(session: Session) -> list[dict[str, str]]:
    """List the installed runtimes that can run this model. Another format than ONNX has only its own."""
    from viewer.formats.onnx import Source
    from viewer.runtimes.choices import installed_choices

    is_onnx = all(isinstance(side.document, Source) for side in session.sides)
    choices = installed_choices() if is_onnx else []
    return [{"name": choice.name, "title": choice.title} for choice in choices]
