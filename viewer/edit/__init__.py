"""Writes edited copies of a model. The original file is never changed."""

from viewer.edit.stripped import write_stripped

__all__ = ["write_stripped"]
