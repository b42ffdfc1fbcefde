"""Compaction: from any agent to a default hierarchy of a few rules that plays as well."""

from lcs.analysis.compaction.report import Report
from lcs.analysis.compaction.run import compact

__all__ = ["Report", "compact"]
