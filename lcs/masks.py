"""Action masks, from the forms in which environments give them to the flags that auctions read."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcs.arrays import Flags, Ints, check_within
from lcs.auction import MAX_COMBINATIONS, Auctions, choice_owners, list_combinations, settings_of
from lcs.detectors.layout import Layout
from lcs.effectors import Effectors

MASK_NAMES = ("action_mask", "action_masks")  # under which an environment may give one


class NothingAllowedError(ValueError):
    """A mask that allows no action, as that of an episode's last observation may."""


class Masks:
    """Reads the masks of one agent. See `lcs.auction.find_winners` for the flags."""

    def __init__(self, effectors: Effectors, auctions: Auctions) -> None:
        self._effectors, self._auctions = effectors, auctions
        self._sizes = effectors.sizes
        self.choices = int(auctions.first[-1])
        counts = np.diff(auctions.first).tolist()
        self.combinations = min(math.prod(counts), MAX_COMBINATIONS) if len(counts) > 1 else 0
        self._is_plain = len(auctions.outputs) == 1

    def forbidden(self, mask: Any, batch: tuple[int, ...] = ()) -> Flags:
        """Turn a mask, true for what is allowed, into flags of shape (*batch, flags)."""
        flags = self._flags(mask, batch)
        return flags if flags.ndim > len(batch) else np.tile(flags, (*batch, 1))

    def check_flags(self, forbidden: Flags) -> None:
        """Refuse loaded rows of flags that have the wrong width, or that leave an auction no choice."""
        check_within("masks", forbidden.shape[1] - self.choices, 0, 1 + self.combinations)
        if np.logical_and.reduceat(forbidden[:, : self.choices], self._auctions.first[:-1], axis=1).any():
            raise ValueError("its past masks allow no action")

    def _flags(self, mask: Any, batch: tuple[int, ...]) -> Flags:
        sizes, count = self._sizes, self._effectors.combinations
        if self._is_nested(mask):
            return self.by_part(np.concatenate(list(_pieces(self._effectors, mask, batch)), axis=-1))
        numbers = _numbers(mask)
        rows = (len(sizes), sizes[0]) if len(sizes) > 1 and len(set(sizes)) == 1 else None
        shapes = (count,), (sum(sizes),), sizes, rows
        fits = [shape for shape in shapes if shape and numbers.shape in (shape, batch + shape)]
        if not fits and self._is_for_bits(numbers, batch):
            pairs = _bit_flags(numbers)
            return self.by_part(pairs.reshape(*numbers.shape[: -len(self._effectors.layout.shape)], -1))
        if not fits:
            ways = f"{count:,} actions" if len(sizes) == 1 else f"{sum(sizes)} settings, part after part,"
            more = "" if len(sizes) == 1 else f" or be an array of shape {sizes} over the combinations"
            raise ValueError(f"action_mask must hold one flag for each of {ways}{more}: {mask!r:.80}")
        flags = _allowed(numbers)
        if self._is_plain:
            return _check_any(~flags).view(np.uint8)
        if len(sizes) > 1 and len(fits) > 1:
            table = "make the action one Discrete" if sizes == (2, 2) else f"give an array of shape {sizes}"
            raise ValueError(
                f"an action_mask of shape {fits[0]} could be by combination or by part: "
                f"give a tuple with a mask for each part or, to forbid combinations, {table}"
            )
        if fits[0] == rows:
            return self.by_part(flags.reshape(*flags.shape[:-2], -1))
        if fits[0] == (sum(sizes),):
            return self.by_part(flags)
        return self.by_combination(flags.reshape(*flags.shape[: flags.ndim - len(fits[0])], count))

    def _is_nested(self, mask: Any) -> bool:
        """Tuples and mappings hold a mask for each part. So does a list that cannot be a table."""
        if isinstance(mask, tuple | list) and len(mask) and not np.isscalar(mask[0]):
            lengths = tuple(len(row) if hasattr(row, "__len__") else -1 for row in mask)
            by_part = lengths == self._sizes != (2, 2) and np.ndim(mask[0][0]) == 0
            if len(set(lengths)) > 1 or by_part:
                return True
            return isinstance(mask, tuple) and (len(self._sizes) > 1 or len(mask) == 1)
        return isinstance(mask, Mapping)

    def _is_for_bits(self, flags: Any, batch: tuple[int, ...]) -> bool:
        shape = self._effectors.layout.shape
        is_binary = self._effectors.dtypes == ("int8",) and set(self._sizes) == {2} and bool(shape)
        return is_binary and flags.dtype == np.int8 and flags.shape in (shape, batch + shape)

    def by_part(self, flags: Any) -> Flags:
        """Turn rows with a flag for each setting of each part, true if it is allowed, into flags."""
        barred = flags == 0
        starts = np.cumsum(self._sizes) - self._sizes
        if (shut := np.logical_and.reduceat(barred, starts, axis=-1)).any():
            part = self._effectors.parts[int(np.argwhere(shut)[0, -1])]
            raise NothingAllowedError(f"action_mask allows no action: no setting of {part.name!r}")
        padded = np.concatenate([barred, np.zeros_like(barred[..., :1])], axis=-1)
        return np.ascontiguousarray(padded[..., self._flags_of_choices].any(axis=-1)).view(np.uint8)

    def by_combination(self, flags: Any) -> Flags:
        """The same, from rows with a flag for each whole action."""
        barred = _check_any(flags == 0)[..., self._actions_of_combinations]
        if len(self._auctions.first) > 2:
            barred = np.concatenate([np.zeros((*barred.shape[:-1], self.choices), bool), barred], axis=-1)
        return np.ascontiguousarray(barred).view(np.uint8)

    @cached_property
    def _flags_of_choices(self) -> Ints:
        """For each choice, the places of its settings in a mask by parts; -1 to fill the row."""
        sizes = self._sizes
        owners = choice_owners(self._auctions)
        settings = settings_of(self._auctions, np.arange(self.choices)[:, None])[:, : len(sizes)]
        own = owners[:, None] == self._auctions.outputs.auction[: len(sizes)]
        places = np.sort(np.where(own, settings + np.cumsum(sizes) - sizes, -1), axis=1)
        return places[:, -int(own.sum(axis=1).max()) :]

    @cached_property
    def _actions_of_combinations(self) -> Ints:
        settings = settings_of(self._auctions, list_combinations(self._auctions))[:, : len(self._sizes)]
        return np.asarray(np.ravel_multi_index(tuple(settings.T), self._sizes))


def mask_within(observation: Any) -> Any:
    """Return the mask that a dictionary observation holds, or None."""
    if isinstance(observation, dict):
        return observation.get(MASK_NAMES[0], observation.get(MASK_NAMES[1]))
    return None


def _pieces(effectors: Effectors, mask: Any, batch: tuple[int, ...]) -> Iterator[Any]:
    """Yield each part's flags from Gymnasium's nested masks."""
    sizes = iter(effectors.sizes)

    def walk(layout: Layout, mask: Any, is_binary: bool) -> Iterator[Any]:
        inner = layout.parts or [
            (index, Layout(layout.shape[1:])) for index in range(*layout.shape[:1] or [0])
        ]
        if not inner:
            size = next(sizes)
            numbers = np.ones(size) if mask is None else _numbers(mask)
            flags = (
                _bit_flags(numbers) if is_binary and size == 2 and not numbers.shape else _allowed(numbers)
            )
            if flags.shape not in ((size,), (*batch, size)):
                raise ValueError(f"action_mask must hold {size} flags for this part, not {mask!r:.80}")
            yield np.broadcast_to(flags, (*batch, size))
        for key, part in inner:
            try:
                piece = None if mask is None else mask[key]
            except (KeyError, IndexError, TypeError):
                raise ValueError(f"action_mask has no part {key!r}: {mask!r:.80}") from None
            yield from walk(part, piece, not layout.parts)

    alone = not effectors.layout.parts and not effectors.layout.shape and isinstance(mask, tuple)
    return walk(effectors.layout, mask[0] if alone else mask, False)


def _numbers(mask: Any) -> Any:
    flags = np.asarray(mask)
    if flags.dtype.kind not in "biuf":
        raise ValueError(f"action_mask must hold flags, not {mask!r:.80}")
    return flags


def _allowed(numbers: Any) -> Any:
    """Read flags, or an additive mask: one of 0 for what is allowed and -inf for what is not."""
    if numbers.dtype == bool:
        return numbers
    ones = numbers == 1
    others = np.count_nonzero(numbers)
    if others == np.count_nonzero(ones):
        return ones
    if others == np.count_nonzero(numbers == -np.inf):
        return numbers == 0
    raise ValueError(f"action_mask must hold only 1 and 0, or only 0 and -inf, not {numbers.tolist()!r:.80}")


def _bit_flags(numbers: Any) -> Any:
    """Read Gymnasium's mask for a MultiBinary, which has 0, 1, or 2 for either, as two flags a bit."""
    if not np.isin(numbers, (0, 1, 2)).all():
        raise ValueError(f"action_mask must hold 0, 1 or 2 for each bit, not {numbers.tolist()!r:.80}")
    return np.stack([numbers != 1, numbers != 0], axis=-1)


def _check_any(barred: NDArray[np.bool_]) -> NDArray[np.bool_]:
    if barred.all(axis=-1).any():
        raise NothingAllowedError("action_mask allows no action")
    return barred
