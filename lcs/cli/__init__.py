"""The `lcs` command."""

import importlib
import pkgutil
import re
import warnings

from ga.support import terminal
from lcs.cli import commands

_DECORATION = re.compile(r"\x1b\[[\d;]*m(WARN: )?")  # Gymnasium colours its warnings, even in a pipe

app = terminal.application("Train a classifier system on a Gymnasium environment, and read its rules.")
for _module in pkgutil.iter_modules(commands.__path__):
    _command = importlib.import_module(f"{commands.__name__}.{_module.name}")
    app.command(_module.name, context_settings=getattr(_command, "CONTEXT", None))(_command.command)


def main() -> None:
    warnings.formatwarning = lambda message, *_, **__: f"warning: {_DECORATION.sub('', str(message))}\n"
    terminal.run(app)
