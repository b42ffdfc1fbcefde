"""The export to Python: the program, behind a function that takes observations and masks as they come."""

import math
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np

from ga.support.files import PathLike, replacing
from lcs.auction.masks import MASK_NAMES
from lcs.detectors.layout import Layout
from lcs.formats.export.program import (
    BAD_OBSERVATION,
    NO_ACTION,
    NO_MASK,
    PYTHON_WORDS,
    Program,
    check_name,
    write_program,
)
from lcs.policy import Policy
from lcs.training.subject import Subject

_LONGEST_LIST = 2_000  # Python compiles a longer one slowly, and splits a string quickly

_WRAPPING = '''\
def _run(observation, state, action_mask):
    """Return the numbers of the action."""
    x, action = [], [0.0] * EFFECTORS
    for _, path in PLACES:
        number = observation
        for key in path:
            number = number[key]
        x.append(float(number))
    if action_mask is None and isinstance(observation, dict):
        action_mask = next((observation[key] for key in {mask_names!r} if key in observation), None)
    status = _decide(x, state, *_masks(action_mask), action)
    if status == {bad}:
        raise ValueError(f"the observation's {{PLACES[_fault(x)][0]!r}} cannot be {{x[_fault(x)]}}")
    if status == {none}:
        raise ValueError({stuck})
    if status == {unmasked}:
        raise ValueError("these rules rely on an action mask to stay safe: pass action_mask=")
    return action


def _flags(mask):
    if isinstance(mask, dict):
        mask = [mask[key] for key in sorted(mask, key=KEYS.index)]
    return [flag for part in mask for flag in _flags(part)] if hasattr(mask, "__len__") else [bool(mask)]


def _masks(mask):
    """Return a mask's flags as those of each part in turn, or as those of the combinations."""
    if mask is None:
        return None, None
    flags = _flags(mask)
    by_part, by_combination = len(flags) == {settings}, len(flags) == {combinations}
    if by_part and by_combination and EFFECTORS > 1:
        by_part = isinstance(mask, (tuple, dict)) and len(mask) < len(flags)
        by_combination = getattr(mask, "ndim", 0) > 1
    if not (by_part or by_combination):
        raise ValueError({forms!r})
    return (flags, None) if by_part else (None, flags)'''


def export_python(agent: Subject, path: PathLike | None = None, *, name: str = "act") -> str:
    """Return the source of a module with one public function, and write it to `path` if one is given.

    The function is `act(observation, action_mask=None)`, and returns the action. For an agent with
    memory it is `act(observation, memory=0, action_mask=None)`, and returns the action and the next
    `memory`. An action that is an array comes as a list.
    """
    policy = agent.policy
    program = write_program(policy)
    check_name(name, program, PYTHON_WORDS | {"PLACES", "KEYS"})
    pieces = [
        f'"""A policy of {len(policy):,} rules, exported by holland-lcs."""',
        "\n    ".join(_entry(policy, program, name)),
        program.rules,
        *(function for function in reversed(program.functions) if function != program.rules),
        _wrapping(policy, program),
        "\n".join(_data(policy, program)),
    ]
    source = "\n\n\n".join(pieces) + "\n"
    if path is not None:
        with replacing(path) as file:
            file.write(source.encode())
    return source


def _entry(policy: Policy, program: Program, name: str) -> Iterator[str]:
    body, dtypes = policy.body, iter(policy.effectors.dtypes)
    action = _assembled(policy.effectors.layout, dtypes, iter(range(len(policy.effectors.parts))))
    if not body.needs_state:
        yield f"def {name}(observation, action_mask=None):"
        yield '"""Return the action. A mask is true for what is allowed."""'
        yield from ("action = _run(observation, None, action_mask)", f"return {action}")
        return
    yield f"def {name}(observation, memory=0, action_mask=None):"
    yield '"""Return the action, and the memory for the next call. An episode starts with 0."""'
    if body.detectors.remembers:
        sound, after = f"isinstance(memory, list) and len(memory) == {program.state}", "state"
        state = f"list(memory) if memory else [0.0] * {program.state}"
    else:  # the registers' bits, as in the state that `predict` returns
        shifts = (body.memory - np.cumsum([register.bits for register in body.registers])).tolist()
        bits = [
            f"(memory or 0) >> {n} & {(1 << r.bits) - 1}" for n, r in zip(shifts, body.registers, strict=True)
        ]
        sound = f"memory in range({1 << body.memory})"
        state = f"[0, {', '.join(bits)}] + [0] * EFFECTORS"
        after = " | ".join(f"int(state[{1 + place}]) << {shift}" for place, shift in enumerate(shifts))
    yield f"if memory and not ({sound}):"
    yield '    raise ValueError("memory must be 0, or what the last call returned")'
    yield from (f"state = {state}", "action = _run(observation, state, action_mask)")
    yield f"return {action}, {after}"


def _assembled(layout: Layout, dtypes: Iterator[str], parts: Iterator[int]) -> str:
    """Write the expression that puts the numbers of an action in their places."""
    if layout.is_tuple:
        return "(" + "".join(f"{_assembled(part, dtypes, parts)}, " for _, part in layout.parts) + ")"
    if layout.parts:
        return (
            "{" + ", ".join(f"{key!r}: {_assembled(part, dtypes, parts)}" for key, part in layout.parts) + "}"
        )
    kind = {"b": "bool", "f": "float"}.get(np.dtype(next(dtypes)).kind, "int")
    numbers = [f"{kind}(action[{next(parts)}])" for _ in range(layout.size)]
    return repr(np.array(numbers).reshape(layout.shape).tolist()).replace("'", "")


def _wrapping(policy: Policy, program: Program) -> str:
    sizes, guards = policy.effectors.sizes, [guard.text for guard in policy.body.guards]
    combinations = math.prod(sizes) if program.constants["COMBINATIONS"] else None
    forms = f"action_mask must hold {sum(sizes)} flags"
    if len(sizes) > 1:
        forms = f"action_mask must be a tuple with a mask for each part, or an array of shape {sizes}"
    stuck = (
        f"no action is left by the action_mask and the guards {guards}"
        if guards
        else "action_mask allows no action"
    )
    statuses = {"bad": BAD_OBSERVATION, "none": NO_ACTION, "unmasked": NO_MASK, "stuck": repr(stuck)}
    return _WRAPPING.format(
        mask_names=MASK_NAMES, settings=sum(sizes), combinations=combinations, forms=forms, **statuses
    )


def _data(policy: Policy, program: Program) -> Iterator[str]:
    yield "# Each feature's name, and its place in the observation.\nPLACES = ["
    for feature, path in zip(policy.detectors.features, policy.detectors.layout.paths(), strict=True):
        yield f"    {(str(feature.name), path)!r},"
    yield f"]\nKEYS = {list(_keys(policy.effectors.layout))!r}"
    yield 'INFINITY = float("inf")'
    yield from (f"{name} = {value}" for name, value in program.constants.items())
    yield from (f"{name} = {_table(values)}" for name, values in program.tables.items())


def _keys(layout: Layout) -> Iterator[int | str]:
    for key, part in layout.parts:
        yield from (key, *_keys(part))


def _table(values: Any) -> str:
    numbers = list(map(repr, values.tolist()))
    if len(numbers) <= _LONGEST_LIST:
        return textwrap.fill(
            f"[{', '.join(numbers)}]".replace("inf", "INFINITY"),
            90,
            subsequent_indent="    ",
            break_on_hyphens=False,
        )
    lines = (" ".join(numbers[start : start + 10]) for start in range(0, len(numbers), 10))
    return (
        f'list(map({"float" if values.dtype.kind == "f" else "int"}, """\n'
        + "\n".join(lines)
        + '\n""".split()))'
    )
