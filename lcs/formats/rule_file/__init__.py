"""Rules as a text file in the environment's words, to edit and read back. See `docs/rule-files.md`.

`reading` makes a policy of a file, and `writing` a file of a policy. Below them, `settings` reads the
lines that are not rules, `rules` one rule or guard, `formulas` a sum of terms, and `words` names and numbers.
"""

from lcs.formats.rule_file.reading import read_fixed_rules, read_policy, with_guards
from lcs.formats.rule_file.writing import rules_text, write_rules

__all__ = ["read_fixed_rules", "read_policy", "rules_text", "with_guards", "write_rules"]
