"""Rules for tables: a task of one step, in which the payoff of every offer is known. See `docs/tables.md`."""

from ga.support.archive import kind_of
from ga.support.files import PathLike

FORMAT = "holland-lcs model"


def holds_model(path: PathLike) -> bool:
    """Tell a saved model from an agent or a rule file."""
    return kind_of(path) == FORMAT
