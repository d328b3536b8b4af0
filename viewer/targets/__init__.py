"""Decides whether a model will run on a target, and finds the nodes that prevent it."""

from viewer.targets.judging import judge
from viewer.targets.target import Target, target_from_toml, target_named
from viewer.targets.verdict import Verdict

__all__ = ["Target", "Verdict", "judge", "target_from_toml", "target_named"]
