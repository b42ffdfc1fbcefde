"""Rules as a text file in the environment's words, to edit and read back. See `docs/compaction.md`."""

from lcs.formats.rule_file.reading import read_policy, read_rules
from lcs.formats.rule_file.writing import rules_text, write_rules

__all__ = ["read_policy", "read_rules", "rules_text", "write_rules"]
