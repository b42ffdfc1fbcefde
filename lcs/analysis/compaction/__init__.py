"""Compaction: from any agent to a default hierarchy of a few rules that plays as well."""

from lcs.analysis.compaction.report import CompactAgent, Report
from lcs.analysis.compaction.run import compact

__all__ = ["CompactAgent", "Report", "compact"]
