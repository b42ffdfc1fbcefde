"""The message list of one cycle, and the body of an agent: what its rules can read, and bid for.

The list holds the detectors' message, the message in each register, and those of the bred detectors.
They lie end to end in one array of levels, so all of a rule's conditions are matched in one pass.
A register holds an internal message: winners post to it, as they set an effector.
"""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ga.support.checks import check_integer
from ga.support.compiled import inner_kernel, shared_inner_kernel
from lcs.arrays import Floats, Ints, Levels, Words
from lcs.detectors.computing import Program, assemble, compute
from lcs.detectors.detection import Detectors, Scales, detect, measure, scales_of
from lcs.detectors.features import Feature
from lcs.detectors.grid import sight
from lcs.effectors.parts import Effector, Effectors
from lcs.guards import MAX_GUARDS, Guard
from lcs.population.store import unpack

MAX_MEMORY = 6  # bits in all the registers
KEEP = "keep"
STEPS = 0  # the first entry of `Board.recall`


@dataclass(frozen=True)
class Register:
    """A place on the list for an internal message. One that `stays` is kept until a winner replaces it."""

    bits: int
    stays: bool = False


@dataclass(frozen=True)
class Body:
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

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Body":
        registers = tuple(
            Register(register["bits"], bool(register["stays"])) for register in data["registers"]
        )
        detectors, effectors = Detectors.from_json(data["detectors"]), Effectors.from_json(data["effectors"])
        return cls(detectors, effectors, registers, tuple(map(Guard.from_json, data.get("guards", ()))))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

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
        taken, internal = {feature.name for feature in self.detectors.features}, []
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

    def describe_offer(self, offer: Any) -> tuple[str | None, str | None]:
        """Say what a row of genes asks of the effectors, and what it posts. None stands for anything."""
        ranges, parts = [unpack(gene) for gene in offer.tolist()], len(self.effectors.parts)
        posts = [
            output.span(low, high)
            if len(self.registers) == 1
            else f"{output.span(low, high)} to {output.name}"
            for output, (low, high) in zip(self.outputs[parts:], ranges[parts:], strict=True)
            if high - low + 1 < output.size
        ]
        return self.effectors.describe(ranges[:parts]) or None, ", ".join(posts) or None

    def with_detectors(self, detectors: Detectors) -> "Body":
        return replace(self, detectors=detectors)


class Board(NamedTuple):
    """Where the list is posted. Only `recall` and `settings` carry over from one cycle to the next."""

    scales: Scales
    bred_scales: Scales
    program: Program
    stays: Ints  # by register
    readings: Floats  # the sources; see `Body.sources`
    computed: Floats  # by bred detector
    boards: Words  # see `lcs.detectors.grid`
    recall: Floats  # the episode's steps so far, the registers' messages, and what the formulas remember
    settings: Levels  # by output: what the last winners chose


def new_board(body: Body) -> Board:
    detectors = body.detectors
    program = assemble([feature.formula for feature in detectors.bred], detectors.grid)
    return Board(
        scales=scales_of(detectors.features),
        bred_scales=scales_of(detectors.bred),
        program=program,
        stays=np.array([register.stays for register in body.registers], np.int64),
        readings=np.zeros(len(body.sources)),
        computed=np.zeros(len(detectors.bred)),
        boards=np.zeros((len(program.things), detectors.grid.height), np.uint64),
        recall=np.zeros(1 + len(body.registers) + sum(term.cells for term in detectors.terms)),
        settings=np.zeros(len(body.outputs), np.uint16),
    )


@inner_kernel
def post(board: Board, messages: Levels) -> bool:
    """Fill the list for a new cycle. If the detectors refuse a reading, return False and remember nothing."""
    if not detect(board.scales, board.readings, messages):
        return False
    post_rest(board, messages)
    return True


@inner_kernel
def post_rest(board: Board, messages: Levels) -> None:
    """Post the registers' and the bred detectors' messages. The board's formulas fill the end of the list."""
    if len(board.stays) or len(board.computed):
        _post_internal(board, messages)
    board.recall[STEPS] += 1


@shared_inner_kernel
def _post_internal(board: Board, messages: Levels) -> None:
    steps, features, registers = int(board.recall[STEPS]), len(board.scales.tops), len(board.stays)
    effectors = len(board.settings) - registers
    for register in range(registers):
        posted = np.int64(board.settings[effectors + register]) - board.stays[register] if steps else 0
        if posted >= 0:
            board.recall[1 + register] = posted
        messages[features + register] = int(board.recall[1 + register])
    for effector in range(effectors):
        board.readings[features + effector] = float(board.settings[effector]) if steps else -1.0
    sight(board.program.grid, board.program.things, board.readings, board.boards)
    cells, (_, starts, tops, thresholds) = board.recall[1 + registers :], board.bred_scales
    for bred in range(len(board.computed)):
        value = board.computed[bred] = compute(
            board.program, bred, board.readings, board.boards, cells, steps
        )
        if tops[bred] < 0:
            level = measure(thresholds[bred], value)
        else:
            level = int(min(max(value - starts[bred], 0.0), tops[bred]))
        messages[len(messages) - len(tops) + bred] = level
