"""Will a model run on a target, and if not, which nodes are to blame."""

from viewer.targets.judging import judge
from viewer.targets.target import Target, target_from_toml, target_named
from viewer.targets.verdict import Verdict

__all__ = ["Target", "Verdict", "judge", "target_from_toml", "target_named"]
