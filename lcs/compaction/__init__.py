"""Compaction: from any policy to a decision list of a few rules that plays as well.

`run` leads through it. The `teacher` labels states, `imitation` fits a `decision_list` to them, `search`
tunes and races such lists in the environment, and `report` tests the best on new episodes.
"""

from lcs.compaction.parameters import Options
from lcs.compaction.report import Report
from lcs.compaction.run import Compaction, horizons

__all__ = ["Compaction", "Options", "Report", "horizons"]
