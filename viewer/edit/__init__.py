"""Changed copies of a model. The original is never written to."""

from viewer.edit.stripped import write_stripped

__all__ = ["write_stripped"]
