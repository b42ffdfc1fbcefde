"""The `lcs` command."""

import importlib
import pkgutil
import re
import warnings
from collections.abc import Callable

from ga.support import terminal
from lcs.cli import commands, inspecting

_DECORATION = re.compile(r"\x1b\[[\d;]*m(WARN: )?")  # Gymnasium colours its warnings, even in a pipe

app = terminal.application("Train a classifier system on a Gymnasium environment, and read its rules.")
_commands: dict[str, Callable[..., None]] = {command.__name__: command for command in inspecting.COMMANDS}
for _module in pkgutil.iter_modules(commands.__path__):
    _commands[_module.name] = importlib.import_module(f"{commands.__name__}.{_module.name}").command
for _name in sorted(_commands):
    # A value of the observation that `explain` takes may start with a minus.
    app.command(_name, context_settings={"ignore_unknown_options": _name == "explain"})(_commands[_name])


def main() -> None:
    warnings.formatwarning = lambda message, *_, **__: f"warning: {_DECORATION.sub('', str(message))}\n"
    terminal.run(app)
