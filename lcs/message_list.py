"""The message list of one cycle, and an agent's interface: what its rules can read and bid for.

The list holds the detectors' message, the message in each register, and those of the bred detectors.
They lie end to end in one array of levels, so all of a rule's conditions are matched in one pass.
A register holds an internal message: winners post to it, as they set an effector.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ga.support.checks import check_integer
from ga.support.compiled import inner_kernel, shared_inner_kernel
from lcs.arrays import Floats, Genes, Ints, Levels, Words
from lcs.detectors.detection import Detectors, Scales, detect, measure, scales_of
from lcs.detectors.features import Feature
from lcs.detectors.formulas import Program, assemble, compute
from lcs.detectors.grid import find_things
from lcs.effectors import Effector, Effectors
from lcs.guards import MAX_GUARDS, Guard, offer_of
from lcs.population import unpack, wildcards

MAX_MEMORY = 6  # bits in all the registers
KEEP = "keep"
REFUSED = -3  # returned in place of a setting, when the detectors refuse a reading
STEPS = 0  # the first entry of `MessageList.recall`


@dataclass(frozen=True)
class Register:
    """A place on the list for an internal message. One that `stays` is kept until a winner replaces it."""

    bits: int
    stays: bool = False


@dataclass(frozen=True)
class Interface:
    """How rules meet the environment and each other, and the guards that bind them."""

    detectors: Detectors
    effectors: Effectors
    registers: tuple[Register, ...] = ()
    guards: tuple[Guard, ...] = ()

    def __post_init__(self) -> None:
        for register in self.registers:
            check_integer("memory", register.bits, 1, MAX_MEMORY)
        check_integer("memory", self.memory, 0, MAX_MEMORY)
        if any(term.source >= len(self.sources) for term in self.detectors.terms):
            raise ValueError("a bred detector reads a feature that does not exist")
        check_integer("the number of guards", len(self.guards), 0, MAX_GUARDS)
        for guard in self.guards:
            guard.check(self.detectors, self.effectors)

    @property
    def memory(self) -> int:
        """The bits in all the registers."""
        return sum(register.bits for register in self.registers)

    @cached_property
    def needs_state(self) -> bool:
        """Whether a cycle depends on those before it."""
        return bool(self.registers) or self.detectors.remembers

    @cached_property
    def fields(self) -> tuple[Feature, ...]:
        """What a condition ranges over: the observation's features, the registers, the bred detectors."""
        taken = {feature.name for feature in self.detectors.features}
        internal = []
        for number, register in enumerate(self.registers, 1):
            name = f"memory {number}" if len(self.registers) > 1 else "memory"
            while name in taken:
                name = f"internal {name}"
            messages = tuple(f"{message:0{register.bits}b}" for message in range(1 << register.bits))
            internal.append(Feature(name=name, size=len(messages), value_names=messages))
        return (*self.detectors.features, *internal, *self.detectors.bred)

    @cached_property
    def outputs(self) -> tuple[Effector, ...]:
        """What an offer ranges over: the effectors, then the registers. One that stays starts with `KEEP`."""
        posts = []
        for register, field in zip(self.registers, self.fields[len(self.detectors.features) :], strict=False):
            names = (KEEP,) * register.stays + field.value_names
            posts.append(Effector(name=field.name, values=tuple(range(len(names))), names=names))
        return (*self.effectors.parts, *posts)

    @cached_property
    def sources(self) -> tuple[Feature, ...]:
        """What a formula can read: the observation's features, then each effector's last setting."""
        last = (
            Feature(
                name=f"last {part.name}",
                size=part.size + 1,
                start=-1,
                value_names=("none", *map(part.label, range(part.size))),
            )
            for part in self.effectors.parts
        )
        return (*self.detectors.features, *last)

    @property
    def own_fields(self) -> int:
        """The number of fields before those of the bred detectors."""
        return len(self.detectors.features) + len(self.registers)

    @property
    def sizes(self) -> list[int]:
        """The number of settings of each output."""
        return [output.size for output in self.outputs]

    @property
    def always(self) -> Genes:
        """The condition that every message list satisfies."""
        return wildcards(self.fields)

    @property
    def any_action(self) -> Genes:
        """The offer that covers every choice."""
        return wildcards(self.outputs)

    @property
    def guarded_offers(self) -> Genes:
        """What each forbidding guard rules out, as an offer."""
        offers = [offer_of(guard.spans, self.outputs) for guard in self.guards if guard.forbids]
        return np.array(offers, np.uint32).reshape(-1, len(self.outputs))

    def describe_offer(self, offer: Any) -> tuple[str | None, str | None]:
        """Say what a row of genes asks of the effectors, and what it posts. None stands for anything."""
        ranges = [unpack(gene) for gene in offer.tolist()]
        parts = len(self.effectors.parts)
        posts = [
            output.span(low, high)
            if len(self.registers) == 1
            else f"{output.span(low, high)} to {output.name}"
            for output, (low, high) in zip(self.outputs[parts:], ranges[parts:], strict=True)
            if high - low + 1 < output.size
        ]
        return self.effectors.describe(ranges[:parts]) or None, ", ".join(posts) or None

    def with_fields(self, fields: Sequence[Feature]) -> "Interface":
        """Change the `fields`. Those of the registers are passed over."""
        features = tuple(fields[: len(self.detectors.features)])
        return self.with_detectors(features=features, bred=tuple(fields[self.own_fields :]))

    def with_detectors(self, **changes: Any) -> "Interface":
        return replace(self, detectors=replace(self.detectors, **changes))


class MessageList(NamedTuple):
    """Where the list is posted. Only `recall` and `settings` carry over from one cycle to the next."""

    scales: Scales
    bred_scales: Scales
    program: Program
    stays: Ints  # by register
    readings: Floats  # the sources; see `Interface.sources`
    computed: Floats  # by bred detector
    boards: Words  # see `lcs.detectors.grid`
    recall: Floats  # the episode's steps so far, the registers' messages, and what the formulas remember
    settings: Levels  # by output: what the last winners chose


def new_message_list(interface: Interface) -> MessageList:
    detectors = interface.detectors
    program = assemble([feature.formula for feature in detectors.bred], detectors.grid)
    return MessageList(
        scales=scales_of(detectors.features),
        bred_scales=scales_of(detectors.bred),
        program=program,
        stays=np.array([register.stays for register in interface.registers], np.int64),
        readings=np.zeros(len(interface.sources)),
        computed=np.zeros(len(detectors.bred)),
        boards=np.zeros((len(program.things), detectors.grid.height), np.uint64),
        recall=np.zeros(1 + len(interface.registers) + sum(term.cells for term in detectors.terms)),
        settings=np.zeros(len(interface.outputs), np.uint16),
    )


@inner_kernel
def post(message_list: MessageList, messages: Levels) -> bool:
    """Fill the list for a new cycle. If the detectors refuse a reading, return False and remember nothing."""
    if not detect(message_list.scales, message_list.readings, messages):
        return False
    post_rest(message_list, messages)
    return True


@inner_kernel
def post_rest(message_list: MessageList, messages: Levels) -> None:
    """Post the registers' and the bred detectors' messages. The formulas fill the end of the list."""
    if len(message_list.stays) or len(message_list.computed):
        _post_internal(message_list, messages)
    message_list.recall[STEPS] += 1


@inner_kernel
def read_last_settings(message_list: MessageList, steps: int) -> None:
    """Put each effector's last setting among the readings; -1 in an episode's first step."""
    features = len(message_list.scales.tops)
    for effector in range(len(message_list.readings) - features):
        message_list.readings[features + effector] = float(message_list.settings[effector]) if steps else -1.0


@shared_inner_kernel
def _post_internal(message_list: MessageList, messages: Levels) -> None:
    steps = int(message_list.recall[STEPS])
    features = len(message_list.scales.tops)
    registers = len(message_list.stays)
    effectors = len(message_list.settings) - registers
    for register in range(registers):
        posted = (
            np.int64(message_list.settings[effectors + register]) - message_list.stays[register]
            if steps
            else 0
        )
        if posted >= 0:
            message_list.recall[1 + register] = posted
        messages[features + register] = int(message_list.recall[1 + register])
    read_last_settings(message_list, steps)
    find_things(
        message_list.program.grid, message_list.program.things, message_list.readings, message_list.boards
    )
    cells = message_list.recall[1 + registers :]
    _, starts, tops, thresholds = message_list.bred_scales
    for bred in range(len(message_list.computed)):
        value = message_list.computed[bred] = compute(
            message_list.program, bred, message_list.readings, message_list.boards, cells, steps
        )
        if tops[bred] < 0:
            level = measure(thresholds[bred], value)
        else:
            level = int(min(max(value - starts[bred], 0.0), tops[bred]))
        messages[len(messages) - len(tops) + bred] = level
