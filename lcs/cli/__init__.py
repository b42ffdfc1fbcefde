"""The `lcs` command."""

from typing import Any

from ga.support import terminal
from lcs.cli import inspecting, tables, training, using

app = terminal.application("Train a classifier system on a Gymnasium environment, and read its rules.")
_commands: list[Any] = [*training.COMMANDS, *using.COMMANDS, *inspecting.COMMANDS, *tables.COMMANDS]
for _command in _commands:
    _name = _command.__name__.rstrip("_")
    # A value of the observation that `explain` takes may start with a minus.
    app.command(_name, context_settings={"ignore_unknown_options": _name == "explain"})(_command)


def main() -> None:
    terminal.run(app)
