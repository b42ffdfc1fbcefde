"""An agent as source code that depends on nothing, and acts exactly as the agent does. See `docs/export.md`.

`program` holds a policy's logic once, in a small part of Python. This module wraps that program as a Python
module, or its `translation` as a C file.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ga.support.files import PathLike, replacing
from lcs.detectors.features import exactly
from lcs.detectors.layout import Layout
from lcs.formats.export.program import PYTHON_WORDS, ExportedProgram
from lcs.formats.export.translation import C_KEYWORDS, C_LIBRARY, comment, translate
from lcs.formats.rule_file.writing import write_layout
from lcs.masks import MASK_NAMES
from lcs.policy import Policy
from lcs.training.evaluation import Subject

_LONGEST_LIST = 2_000  # Python compiles a longer one slowly, and splits a string quickly


def export_python(agent: Subject, path: PathLike | None = None, *, name: str = "act") -> str:
    """Return the source of a module with one public function, and write it to `path` if one is given.

    The function is `act(observation, action_mask=None)`, and returns the action. For an agent with
    memory it is `act(observation, memory=0, action_mask=None)`, and returns the action and the next
    `memory`. An action that is an array comes as a list.
    """
    _check_name(name, "Python", name in PYTHON_WORDS)
    interface = agent.policy.interface
    program = ExportedProgram(agent.policy)
    entry = (
        _WITH_HISTORY if interface.detectors.remembers else _WITH_REGISTERS if interface.registers else _PLAIN
    )
    action = _assembled(
        interface.effectors.layout, iter(interface.effectors.dtypes), iter(range(len(interface.outputs)))
    )
    lines = [
        'INFINITY = float("inf")',
        f"OBSERVATION = {write_layout(interface.detectors.layout, repr)}",
        f"ACTION = {write_layout(interface.effectors.layout, repr)}",
        f"NAMES = {[str(feature.name) for feature in interface.detectors.features]}",
        f"TYPES = {interface.effectors.dtypes}",
        f"GUARDS = {[guard.text for guard in interface.guards]}",
        f"MASK_NAMES = {MASK_NAMES}",
        *(f"{key} = {_python_data(value)}" for key, value in program.data.items()),
    ]
    bits = [register.bits for register in interface.registers]
    pieces = [
        f'"""A policy of {len(agent.policy):,} rules, exported by holland-lcs."""',
        entry.format(name=name, action=action, size=program.state, bits=bits),
        program.rules,
        *(function for function in reversed(program.functions) if function != program.rules),
        _PYTHON_WRAPPING,
        "\n".join(lines),
    ]
    return _written("\n\n\n".join(pieces), path)


def export_c(agent: Subject, path: PathLike | None = None, *, name: str = "act") -> str:
    """Return the source of a C99 file, and write it to `path` if one is given.

    It defines `void act(const double *observation, double *action)`. For an agent with memory, a
    `double *state` comes between the two. `act_checked` also takes masks, and returns a status.
    """
    _check_name(name, "C", name in C_KEYWORDS or bool(re.fullmatch(C_LIBRARY, name)))
    policy = agent.policy
    program = ExportedProgram(policy)
    entries = _C_CHECKED if policy.needs_mask else _C_CHECKED + _C_PLAIN
    pieces = [
        "\n".join(map(comment, _c_heading(policy, program.state, name))),
        _C_OPENING,
        "\n".join(_c_data(program, name)),
        *map(translate, program.functions),
        entries.format(
            name=name,
            settings=sum(policy.effectors.sizes),
            parameter="double *state, " if program.state else "",
            passed="state, " if program.state else "",
            state="state" if program.state else "0",
        ),
    ]
    return _written("\n\n".join(pieces), path)


def _check_name(name: str, language: str, is_taken: bool) -> None:
    if not re.fullmatch(r"(?!lcs_)[A-Za-z]\w*", name, re.ASCII) or name.isupper():
        raise ValueError(
            f"the function cannot be named {name!r:.60}: use letters, digits and _, starting with a letter. "
            "The export keeps names that are all capitals, or start with lcs_, for itself."
        )
    if is_taken:
        raise ValueError(
            f"the function cannot be named {name!r:.60}, which {language} uses or reserves: "
            f"choose another, such as 'my_{name:.60}_policy'"
        )


def _written(source: str, path: PathLike | None) -> str:
    source += "\n"
    if path is not None:
        with replacing(path) as file:
            file.write(source.encode())
    return source


def _assembled(layout: Layout, dtypes: Iterator[str], parts: Iterator[int]) -> str:
    """Write the expression that puts the numbers of an action in their places."""
    pieces = {key: _assembled(part, dtypes, parts) for key, part in layout.parts}
    if layout.is_tuple:
        return f"({', '.join(pieces.values())},)"
    if pieces:
        return "{" + ", ".join(f"{key!r}: {piece}" for key, piece in pieces.items()) + "}"
    kind = {"b": "bool", "f": "float"}.get(np.dtype(next(dtypes)).kind, "int")
    numbers = [f"{kind}(action[{next(parts)}])" for _ in range(layout.size)]
    return repr(np.reshape(numbers, layout.shape).tolist()).replace("'", "")


def _listed(values: Any, separator: str) -> str:
    """Write numbers exactly, ten to a line."""
    numbers = list(map(repr, values.tolist()))
    lines = (separator.join(numbers[start : start + 10]) for start in range(0, len(numbers), 10))
    return f"{separator.strip()}\n    ".join(lines)


def _python_data(value: Any) -> str:
    if np.isscalar(value):
        return str(value)
    if len(value) <= _LONGEST_LIST:
        return f"[{_listed(value, ', ')}]".replace("inf", "INFINITY")
    kind = "float" if value.dtype.kind == "f" else "int"
    return f'list(map({kind}, """{_listed(value, " ")}""".split()))'


def _c_heading(policy: Policy, state: int, name: str) -> Iterator[str]:
    yield f"A policy of {len(policy):,} rules, exported by holland-lcs. They are in lcs_rules."
    if policy.needs_mask:
        yield f"They rely on an action mask to stay safe, so there is only {name}_checked, at the end."
    else:
        yield f"Call void {name}(const double *observation, {'double *state, ' * bool(state)}double *action)."
    if state:
        yield f"`state` holds {state} numbers. Set them all to 0 at the start of each episode."
    for place, feature in enumerate(policy.detectors.features):
        yield f"observation[{place}]: {feature.name}"
    for place, part in enumerate(policy.effectors.parts):
        names = (f"{exactly(value)} is {name}" for value, name in zip(part.values, part.names, strict=False))
        yield f"action[{place}]: {'; '.join([part.name, *names])}"


def _c_data(program: ExportedProgram, name: str) -> Iterator[str]:
    if program.state:
        yield f"#define {name.upper()}_STATE {program.state}"
        yield f"const int64_t {name}_state_size = {name.upper()}_STATE;"
    for key, value in program.data.items():
        if np.isscalar(value):
            yield f"#define {key} {value!s}"
        else:
            kind = "double" if value.dtype.kind == "f" else "int64_t"
            yield f"static const {kind} {key}[] = {{{_listed(value, ', ').replace('inf', 'INFINITY') or 0}}};"


# The ways in to the Python export: without memory, with registers alone, and with detectors that remember.

_PLAIN = '''\
def {name}(observation, action_mask=None):
    """Return the action. A mask is true for what is allowed."""
    action = _run(observation, None, action_mask)
    return {action}'''

_WITH_REGISTERS = '''\
def {name}(observation, memory=0, action_mask=None):
    """Return the action, and the memory for the next call. An episode starts with 0."""
    widths = {bits}  # `memory` holds the registers' bits, end to end
    memory = memory or 0
    if memory not in range(1 << sum(widths)):
        raise ValueError("memory must be 0, or what the last call returned")
    shifts = [sum(widths[place + 1 :]) for place in range(REGISTERS)]
    messages = [(memory >> shift) % (1 << width) for shift, width in zip(shifts, widths)]
    state = [0] + messages + [0] * EFFECTORS
    action = _run(observation, state, action_mask)
    return {action}, sum(int(message) << shift for message, shift in zip(state[1:], shifts))'''

_WITH_HISTORY = '''\
def {name}(observation, memory=0, action_mask=None):
    """Return the action, and the memory for the next call. An episode starts with 0."""
    if memory and not (isinstance(memory, list) and len(memory) == {size}):
        raise ValueError("memory must be 0, or what the last call returned")
    state = list(memory) if memory else [0.0] * {size}
    action = _run(observation, state, action_mask)
    return {action}, state'''

_PYTHON_WRAPPING = '''\
def _run(observation, state, action_mask):
    """Return the numbers of the action."""
    x = _numbers(observation, OBSERVATION)
    action = [0.0] * EFFECTORS
    if action_mask is None and isinstance(observation, dict):
        action_mask = next((observation[key] for key in MASK_NAMES if key in observation), None)
    status = _decide(x, state, *_masks(action_mask), action)
    if status == 1:
        raise ValueError(f"the observation's {NAMES[_fault(x)]!r} cannot be {x[_fault(x)]}")
    if status == 2 and GUARDS:
        raise ValueError(f"no action is left by the action_mask and the guards {GUARDS}")
    if status == 2:
        raise ValueError("action_mask allows no action")
    if status == 3 and action_mask is None:
        raise ValueError("these rules rely on an action mask to stay safe: pass action_mask=")
    if status == 3:
        raise ValueError("there are too many combinations for an action_mask: give one for each part")
    return action


def _numbers(value, shape):
    """Return the numbers in order. `shape` may be a list or a dictionary of shapes."""
    if isinstance(shape, dict):
        return [number for key in shape for number in _numbers(value[key], shape[key])]
    if not shape:
        return [float(value)]
    parts = shape if isinstance(shape, list) else [shape[1:]] * shape[0]
    if len(value) != len(parts):
        raise ValueError(f"expected numbers in the shape {shape}, not {value!r:.80}")
    if not any(parts):
        return list(map(float, value))
    return [number for item, part in zip(value, parts) for number in _numbers(item, part)]


def _masks(mask):
    """Return a mask's flags as those of each part in turn, or as those of the combinations."""
    if mask is None:
        return None, None
    sizes = tuple(SIZE[:EFFECTORS])
    if _is_nested(mask, sizes):
        is_alone = ACTION == () and isinstance(mask, tuple)
        return _flags_by_part(mask[0] if is_alone else mask, ACTION, iter(sizes)), None
    shape = _shape(mask)
    count = 1
    for size in sizes:
        count *= size
    by_part = shape == (sum(sizes),) or (len(set(sizes)) == 1 < EFFECTORS and shape == (EFFECTORS, sizes[0]))
    by_combination = shape in ((count,), sizes)
    if by_part and by_combination and EFFECTORS > 1:
        raise ValueError(
            f"an action_mask of shape {shape} could be by combination or by part: "
            "give a tuple with a mask for each part"
        )
    if by_part:
        return _allowed(_numbers(mask, shape)), None
    if by_combination:
        return None, _allowed(_numbers(mask, shape))
    if shape == ACTION and set(sizes) == {2} and TYPES == ("int8",) and getattr(mask, "dtype", "") == "int8":
        return _flags_by_part(mask, ACTION, iter(sizes)), None
    raise ValueError(f"action_mask does not fit an action whose parts have {sizes} settings: {mask!r:.80}")


def _shape(table):
    is_number = not hasattr(table, "__len__") or isinstance(table, str) or getattr(table, "ndim", 1) == 0
    return () if is_number else (len(table),) + (_shape(table[0]) if len(table) else ())


def _is_nested(mask, sizes):
    """Tuples and dictionaries hold a mask for each part. So does a list that cannot be a table."""
    if not isinstance(mask, (tuple, list)) or not any(row is None or hasattr(row, "__len__") for row in mask):
        return hasattr(mask, "keys")
    lengths = tuple(len(row) if hasattr(row, "__len__") else -1 for row in mask)
    if len(set(lengths)) > 1 or (lengths == sizes != (2, 2) and len(_shape(mask)) == 2):
        return True
    return isinstance(mask, tuple) and (EFFECTORS > 1 or len(mask) == 1)


def _flags_by_part(mask, shape, sizes, is_in_array=False):
    """Read masks that are nested as the action is. None allows everything."""
    if shape:
        parts = [shape[1:]] * shape[0] if isinstance(shape, tuple) else shape
        flags = []
        for key in parts if isinstance(parts, dict) else range(len(parts)):
            try:
                piece = None if mask is None else mask[key]
            except (KeyError, IndexError, TypeError):
                raise ValueError(f"action_mask has no part {key!r}") from None
            flags += _flags_by_part(piece, parts[key], sizes, isinstance(shape, tuple))
        return flags
    size = next(sizes)
    if mask is None:
        return [True] * size
    if is_in_array and size == 2 and _shape(mask) == () and mask in (0, 1, 2):
        return [mask != 1, mask != 0]  # Gymnasium's mask for one bit: 0, 1, or 2 for either
    if _shape(mask) != (size,):
        raise ValueError(f"action_mask must hold {size} flags for this part, not {mask!r:.80}")
    return _allowed(mask)


def _allowed(numbers):
    """Read flags, or an additive mask: one of 0 for what is allowed and -inf for what is not."""
    if all(number in (0, 1) for number in numbers):
        return [number == 1 for number in numbers]
    if all(number in (0, -INFINITY) for number in numbers):
        return [number == 0 for number in numbers]
    raise ValueError(f"action_mask must hold only 1 and 0, or only 0 and -inf, not {numbers!r:.80}")'''

_C_OPENING = """\
#include <math.h> /* for INFINITY and NAN alone: there is nothing to link */
#include <stdint.h>

#if defined(__FAST_MATH__) || defined(_M_FP_FAST) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "Fast math reorders sums and ignores NaN, which changes the actions. Compile this file without it."
#endif

/* A sum must round as the agent's did, so a multiplication is not fused with an addition. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("fp-contract=off")
#else
#pragma STDC FP_CONTRACT OFF
#endif

#ifdef __GNUC__
#pragma GCC diagnostic ignored "-Wunused-parameter"
#endif"""

_C_CHECKED = """\
/* A mask is nonzero for what is allowed, and may be a null pointer. `by_part` has {settings} flags, for the
   settings of each effector in turn; `by_combination` has one for each action, the last effector changing
   fastest. Returns 0; or else fills `action` with NaN, and returns 1 for an impossible observation,
   2 if no action is left, or 3 if a mask is missing or cannot be used. */
int {name}_checked(const double *observation, {parameter}const unsigned char *by_part,
    const unsigned char *by_combination, double *action)
{{
    int status = (int)lcs_decide(observation, {state}, by_part, by_combination, action);
    for (int part = 0; status && part < EFFECTORS; part++) {{
        action[part] = NAN;
    }}
    return status;
}}"""

_C_PLAIN = """

void {name}(const double *observation, {parameter}double *action)
{{
    {name}_checked(observation, {passed}0, 0, action);
}}"""
