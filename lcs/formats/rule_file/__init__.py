"""Rules as a text file in the environment's words, to edit and read back. See `docs/rule-files.md`."""

from lcs.formats.rule_file.guards import with_guards
from lcs.formats.rule_file.reading import read_fixed_rules, read_policy
from lcs.formats.rule_file.writing import rules_text, write_rules

__all__ = ["read_fixed_rules", "read_policy", "rules_text", "with_guards", "write_rules"]
