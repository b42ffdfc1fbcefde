"""The export to C99: the program in translation, behind functions on flat arrays."""

import keyword
from collections.abc import Iterator
from typing import Any

from ga.support.files import PathLike, replacing
from lcs.detectors.features import exactly
from lcs.formats.export.program import (
    BAD_OBSERVATION,
    C_WORDS,
    NO_ACTION,
    NO_MASK,
    Program,
    check_name,
    write_program,
)
from lcs.formats.export.translation import comment, translate
from lcs.policy import Policy
from lcs.training.subject import Subject

_OPENING = """\
#include <math.h> /* for INFINITY and NAN alone: there is nothing to link */

/* A sum must round as the agent's did, so a multiplication is not fused with an addition. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("fp-contract=off")
#else
#pragma STDC FP_CONTRACT OFF
#endif"""

_CHECKED = """\
/* A mask is nonzero for what is allowed, and may be a null pointer. `by_part` has {settings} flags, for the
   settings of each effector in turn; `by_combination` has one for each action, the last effector changing
   fastest. Returns 0; or else fills `action` with NaN, and returns {bad} for an impossible observation,
   {none} if no action is left, or {unmasked} if a mask is missing or cannot be used. */
int {name}_checked(const double *observation, {state}const unsigned char *by_part,
    const unsigned char *by_combination, double *action)
{{
    int status = (int)lcs_decide(observation, {given}, by_part, by_combination, action);
    for (long part = 0; status && part < EFFECTORS; part++) {{
        action[part] = NAN;
    }}
    return status;
}}"""

_PLAIN = """\
void {name}(const double *observation, {state}double *action)
{{
    {name}_checked(observation, {passed}0, 0, action);
}}"""


def export_c(agent: Subject, path: PathLike | None = None, *, name: str = "act") -> str:
    """Return the source of a C99 file, and write it to `path` if one is given.

    It defines `void act(const double *observation, double *action)`. For an agent with memory, a
    `double *state` comes between the two. `act_checked` also takes masks, and returns a status.
    """
    policy = agent.policy
    program = write_program(policy)
    check_name(name, program, C_WORDS | {*keyword.kwlist, "NAN", "observation", "state", "action"})
    state, passed = ("double *state, ", "state, ") if program.state else ("", "")
    words = {"name": name, "state": state, "passed": passed, "given": "state" if program.state else "0"}
    statuses = {"bad": BAD_OBSERVATION, "none": NO_ACTION, "unmasked": NO_MASK}
    pieces = [
        "\n".join(_heading(policy, program, name)),
        _OPENING,
        "\n".join(_data(program, name)),
        *map(translate, program.functions),
        _CHECKED.format(settings=sum(policy.effectors.sizes), **words, **statuses),
        *([] if policy.needs_mask else [_PLAIN.format(**words)]),
    ]
    source = "\n\n".join(pieces) + "\n"
    if path is not None:
        with replacing(path) as file:
            file.write(source.encode())
    return source


def _heading(policy: Policy, program: Program, name: str) -> Iterator[str]:
    yield comment(f"A policy of {len(policy):,} rules, exported by holland-lcs. They are in lcs_rules.")
    if policy.needs_mask:
        yield comment(
            f"They rely on an action mask to stay safe, so there is only {name}_checked, at the end."
        )
    else:
        state = "double *state, " * bool(program.state)
        yield comment(f"Call void {name}(const double *observation, {state}double *action).")
    if program.state:
        yield comment(
            f"`state` holds {program.state} numbers. Set them all to 0 at the start of each episode."
        )
    yield ""
    for place, feature in enumerate(policy.detectors.features):
        yield comment(f"observation[{place}]: {feature.name}")
    for place, part in enumerate(policy.effectors.parts):
        names = (f"{exactly(value)} is {name}" for value, name in zip(part.values, part.names, strict=False))
        yield comment(f"action[{place}]: {'; '.join([part.name, *names])}")


def _data(program: Program, name: str) -> Iterator[str]:
    if program.state:
        yield f"#define {name.upper()}_STATE {program.state}"
        yield f"const long {name}_state_size = {name.upper()}_STATE;"
    yield "enum {\n" + ",\n".join(f"    {key} = {value}" for key, value in program.constants.items()) + "\n};"
    yield from (_table(table, values) for table, values in program.tables.items())


def _table(name: str, values: Any) -> str:
    numbers = [repr(value).replace("inf", "INFINITY") for value in values.tolist()] or ["0"]
    lines = (", ".join(numbers[start : start + 10]) for start in range(0, len(numbers), 10))
    kind = "double" if values.dtype.kind == "f" else "long"
    return f"static const {kind} {name}[] = {{" + ",\n    ".join(lines) + "};"
