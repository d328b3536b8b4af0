"""Failures that the user can act on. Anything else that is raised is a bug."""


class ViewerError(Exception):
    """A failure with a plain message that names the cause and the next step."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message
