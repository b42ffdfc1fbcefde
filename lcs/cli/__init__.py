"""The `lcs` command."""

import importlib
import pkgutil
import warnings

from ga.support import terminal
from lcs.cli import commands

app = terminal.application("Train a classifier system on a Gymnasium environment, and read its rules.")
for _module in pkgutil.iter_modules(commands.__path__):
    _command = importlib.import_module(f"{commands.__name__}.{_module.name}")
    app.command(_module.name, context_settings=getattr(_command, "CONTEXT", None))(_command.command)


def main() -> None:
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    terminal.run(app)
