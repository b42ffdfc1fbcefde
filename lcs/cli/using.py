"""The commands that score, compact and export a trained agent.

Each imports NumPy and numba only as it runs, so that `--help` is quick.
"""

from __future__ import annotations

import enum
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from ga.cli.options import Force, Json, Seed, check_output
from ga.support.files import import_module, replacing
from ga.support.terminal import progress, results
from lcs.cli.options import AgentFile, AllowImport, EnvArguments, OtherEnv, note, open_agent, open_model

if TYPE_CHECKING:
    from lcs.training.evaluation import Evaluation


def eval_(
    file: AgentFile,
    other: Annotated[
        str | None,
        Argument(metavar="OTHER", help="Compare with this agent, rule file, or file.py:function."),
    ] = None,
    episodes: Annotated[int, Option(min=1, help="How many to play.")] = 100,
    max_steps: Annotated[int | None, Option(min=1, help="Cut episodes off here.")] = None,
    seed: Seed = 0,
    baseline: Annotated[bool, Option(help="Score random play too.")] = True,
    env: OtherEnv = None,
    env_arg: EnvArguments = None,
    allow_import: AllowImport = False,
    as_json: Json = False,
) -> None:
    """Score an agent on fresh episodes, beside random play or another policy."""
    from lcs.text import printable
    from lcs.training.evaluation import compare, evaluate, random_play

    agent = open_agent(file, env, env_arg, allow_import)
    if other is None:
        score = evaluate(agent, None, episodes, seed, max_steps)
        summary = _summary(score)
        lines = [str(score)]
        if baseline:
            chance = random_play(agent, None, episodes, seed, max_steps)
            summary["random"] = _summary(chance)
            lines.append(f"Random play: {chance.brief()}")
    else:
        both = compare(agent, _other(other, env, env_arg, allow_import), None, episodes, seed, max_steps)
        summary = _summary(both.first) | {
            "other": _summary(both.second),
            "difference": both.difference.to_json(),
        }
        lines = [f"{file}: {both.first.brief()}", f"{other}: {both.second.brief()}"]
        lines += both.verdict(str(file), other)
    print(json.dumps(summary) if as_json else "\n".join(map(printable, lines)))


def _other(name: str, env: str | None, arguments: list[str] | None, allow_import: bool) -> Any:
    """Open a file of rules, or else import the function that the user names."""
    if name == "random":
        return name
    module, _, function = name.rpartition(":")
    if Path(name).exists() or not (module and function.isidentifier()):
        return open_agent(Path(name), env, arguments, allow_import)
    if not hasattr(imported := import_module(module), function):
        raise ValueError(f"{module} has no {function!r}")
    return getattr(imported, function)


def _summary(result: Evaluation) -> dict[str, Any]:
    return result.to_json() | {"returns": result.returns.tolist(), "lengths": result.lengths.tolist()}


_LINES_BELOW = 3  # the two closing notes, and the shell's prompt


def compact(
    file: AgentFile,
    out: Annotated[Path | None, Option(help="Where to save. Default: FILE-small.lcs.")] = None,
    max_rules: Annotated[int, Option(min=1, help="The most rules, the default included.")] = 500,
    target: Annotated[float | None, Option(help="The return to reach, not the agent's own.")] = None,
    steps: Annotated[int | None, Option(min=1, help="The most steps for the search.")] = None,
    seconds: Annotated[float | None, Option(help="The most time for the search.")] = None,
    episodes: Annotated[int | None, Option(min=1, help="New episodes for the report.")] = None,
    seed: Seed = 0,
    env: OtherEnv = None,
    env_arg: EnvArguments = None,
    allow_import: AllowImport = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Boil an agent down to a few rules, of which the first to match decides.

    By default it ends within about two minutes. Ctrl-C keeps the best rules so far.
    """
    agent = open_agent(file, env, env_arg, allow_import)
    out = out or Path(f"{file.stem}-small.lcs")
    check_output(out, force)
    if out.suffix.lower() in (".txt", ".py"):
        raise ValueError(f"{out} would hold a saved agent: end its name in .lcs, and then use lcs export")
    small = agent.compact(
        max_rules=max_rules,
        target=target,
        steps=steps,
        seconds=seconds,
        episodes=episodes,
        seed=seed,
        progress_bar=True,
    )
    saved_to = None
    try:
        small.save(out, overwrite=force)
        saved_to = str(out)
    finally:  # the search may have taken minutes, so its result is shown even if it cannot be saved
        if as_json:
            print(
                json.dumps({**small.report.to_json(), "rules": list(map(str, small.rules)), "out": saved_to})
            )
        else:
            _show(str(small), len(small.report.lines()))
    note(f"Saved to {out}.")
    if len(small.report.front) > 1 and sys.stdout.isatty():
        progress().print("For another size, give --max-rules N or --target RETURN.", style="dim")
    if small.report.stopped == "interrupt":
        raise Exit(130)


def _show(result: str, report_lines: int) -> None:
    """Print the rules and then the report, unless that would push the rules off the screen."""
    console = results()
    lines = result.split("\n")
    if sys.stdout.isatty() and len(console.render_lines(result)) + _LINES_BELOW > console.height:
        lines = [*lines[-report_lines:], "", *lines[:-report_lines]]
    console.print("\n".join(lines))


class Format(enum.StrEnum):
    PYTHON = "python"
    C = "c"
    SQL = "sql"
    RULES = "rules"


_BY_SUFFIX = {".py": Format.PYTHON, ".c": Format.C, ".sql": Format.SQL}


def export(
    file: AgentFile,
    out: Annotated[Path | None, Option(help="Where to write. Default: standard output.")] = None,
    format_: Annotated[
        Format | None, Option("--format", help="Default: by the ending of --out, else rules.")
    ] = None,
    name: Annotated[str | None, Option(help="The name of the function, or for SQL, of the table.")] = None,
    env: OtherEnv = None,
    env_arg: EnvArguments = None,
    allow_import: AllowImport = False,
    force: Force = False,
) -> None:
    """Write an agent as a file of rules to edit, or as Python or C; or a table's model as Python or SQL."""
    from lcs.formats.export import export_c, export_python
    from lcs.formats.rule_file import rules_text

    if out is not None:
        check_output(out, force)
        if out.suffix.lower() == ".lcs":
            raise ValueError(f"{out} would pass for a saved agent: end its name in .txt, .py or .c")
    format_ = format_ or _BY_SUFFIX.get(out.suffix.lower() if out else "", Format.RULES)
    if (model := open_model(file)) is not None:
        from lcs.tables.export import python_text, sql_text

        if format_ not in (Format.PYTHON, Format.SQL):
            raise ValueError(
                "the model of a table exports as --format python or sql; to read it, use lcs rules"
            )
        text = (
            sql_text(model, name or "data")
            if format_ == Format.SQL
            else python_text(model, name or "predict")
        )
        size = model.size
    elif format_ == Format.SQL:
        raise ValueError("SQL is for the model of a table; export an agent as python, c or rules")
    else:
        agent = open_agent(file, env, env_arg, allow_import)
        exporters = {Format.PYTHON: export_python, Format.C: export_c}
        name = "act" if name is None else name
        size = len(agent.rules)
        text = exporters[format_](agent, name=name) if format_ in exporters else rules_text(agent)
    if out is None:
        sys.stdout.buffer.write(text.encode())
        return
    with replacing(out, overwrite=force) as target:
        target.write(text.encode())
    note(f"Wrote {size:,} rules to {out}.")


COMMANDS = [eval_, compact, export]
