"""`lcs export`."""

import enum
import sys
from pathlib import Path
from typing import Annotated

import typer

from ga.cli.options import Force, check_output
from ga.support.terminal import progress
from lcs.cli.options import AgentFile, AllowImport, EnvArguments, OtherEnv, open_agent


class Format(enum.StrEnum):
    PYTHON = "python"
    C = "c"
    RULES = "rules"


_BY_SUFFIX = {".py": Format.PYTHON, ".c": Format.C}


def command(
    file: AgentFile,
    out: Annotated[Path | None, typer.Option(help="Where to write. Default: standard output.")] = None,
    format_: Annotated[
        Format | None, typer.Option("--format", help="Default: python for --out *.py, c for *.c, else rules.")
    ] = None,
    name: Annotated[str, typer.Option(help="The name of the function.")] = "act",
    env: OtherEnv = None,
    env_arg: EnvArguments = None,
    allow_import: AllowImport = False,
    force: Force = False,
) -> None:
    """Write an agent as a file of rules to edit, or as a function in Python or C."""
    from ga.support.files import replacing
    from lcs.formats.export import export_c, export_python
    from lcs.formats.rule_file import rules_text

    if out is not None:
        check_output(out, force)
        if out.suffix.lower() == ".lcs":
            raise ValueError(f"{out} would pass for a saved agent: end its name in .txt, .py or .c")
    agent = open_agent(file, env, env_arg, allow_import)
    format_ = format_ or _BY_SUFFIX.get(out.suffix.lower() if out else "", Format.RULES)
    exporters = {Format.PYTHON: export_python, Format.C: export_c}
    text = exporters[format_](agent, name=name) if format_ in exporters else rules_text(agent)
    if out is None:
        sys.stdout.buffer.write(text.encode())
        return
    with replacing(out, overwrite=force) as target:
        target.write(text.encode())
    progress().print(f"Wrote {len(agent.rules):,} rules to {out}.", soft_wrap=True)
