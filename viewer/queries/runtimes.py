"""The query behind the Run tab's choice of runtimes."""

from viewer.queries.query import AccessRule, Route, query
from viewer.queries.session import Session


@query(Route("/answers/run-runtimes", AccessRule.MANAGE), worker="background", cached=True, idle_timeout=2)
def run_runtimes(session: Session) -> list[dict[str, str]]:
    """List the installed runtimes that can run this model. Another format than ONNX has only its own."""
    from viewer.formats.onnx import Source
    from viewer.runtimes.choices import installed_choices

    choices = installed_choices() if isinstance(session.document, Source) else []
    return [{"name": choice.name, "title": choice.title} for choice in choices]
