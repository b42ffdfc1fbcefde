"""Compaction: from any policy to a default hierarchy of a few rules that plays as well."""

from lcs.analysis.compaction.arena import horizons
from lcs.analysis.compaction.report import Report
from lcs.analysis.compaction.run import Compaction, Options

__all__ = ["Compaction", "Options", "Report", "horizons"]
