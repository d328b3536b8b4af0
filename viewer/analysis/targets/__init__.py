"""Will a model run on a target, and if not, which nodes are to blame."""

from viewer.analysis.targets.judging import judge
from viewer.analysis.targets.target import Target, target_from_toml, target_named
from viewer.analysis.targets.verdict import Verdict

__all__ = ["Target", "Verdict", "judge", "target_from_toml", "target_named"]
