"""Action masks, from the forms in which environments give them to the flags that auctions read."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcs.arrays import Flags, Ints
from lcs.auction.choices import AUCTION, Auctions, settings_of
from lcs.detectors.layout import Layout
from lcs.effectors.parts import Effectors

MAX_COMBINATIONS = 1 << 16
MASK_NAMES = ("action_mask", "action_masks")  # under which an environment may give one


class NothingAllowedError(ValueError):
    """A mask that allows no action, as that of an episode's last observation may."""


class Masks:
    """Reads the masks of one agent. See `lcs.auction.choices.find_winners` for the flags."""

    def __init__(self, effectors: Effectors, auctions: Auctions) -> None:
        self._effectors, self._auctions = effectors, auctions
        self._sizes, self.choices = effectors.sizes, int(auctions.first[-1])
        counts = np.diff(auctions.first).tolist()
        self.combinations = min(math.prod(counts), MAX_COMBINATIONS) if len(counts) > 1 else 0
        self._is_plain = len(auctions.outputs) == 1

    def forbidden(self, mask: Any, batch: tuple[int, ...] = ()) -> Flags:
        """Turn a mask, true for what is allowed, into flags of shape (*batch, flags)."""
        flags = self._flags(mask, batch)
        return flags if flags.ndim > len(batch) else np.tile(flags, (*batch, 1))

    def _flags(self, mask: Any, batch: tuple[int, ...]) -> Flags:
        sizes, count = self._sizes, self._effectors.combinations
        if self._is_nested(mask):
            return self._by_part(np.concatenate(list(_pieces(self._effectors, mask, batch)), axis=-1))
        flags = _numbers(mask)
        fits = [shape for shape in ((count,), (sum(sizes),), sizes) if flags.shape in (shape, batch + shape)]
        if self._is_plain and fits:
            return _check_any(flags == 0).view(np.uint8)
        if not fits and self._is_for_bits(flags, batch):
            pairs = np.stack([flags != 1, flags != 0], axis=-1)
            return self._by_part(pairs.reshape(*flags.shape[: -len(self._effectors.layout.shape)], -1))
        if not fits:
            ways = f"{count:,} actions" if len(sizes) == 1 else f"{sum(sizes)} settings, part after part,"
            more = "" if len(sizes) == 1 else f" or be an array of shape {sizes} over the combinations"
            raise ValueError(f"action_mask must hold one flag for each of {ways}{more}: {mask!r:.80}")
        two_pairs = sizes == flags.shape == (2, 2) and isinstance(mask, list)
        if two_pairs or (len(sizes) > 1 and count == sum(sizes) and fits[0] == (count,)):
            raise ValueError(
                f"an action_mask of {count} flags could be one for each combination, or each part's in turn: "
                f"give a tuple with a mask for each part, or an array of shape {sizes} over the combinations"
            )
        if fits[0] == (sum(sizes),):
            return self._by_part(flags)
        return self._by_combination(flags.reshape(*flags.shape[: flags.ndim - len(fits[0])], count))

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
        """Gymnasium's mask for a MultiBinary is an int8 for each bit: 0, 1, or 2 for either."""
        shape = self._effectors.layout.shape
        is_binary = self._effectors.dtypes == ("int8",) and set(self._sizes) == {2} and bool(shape)
        return is_binary and flags.dtype == np.int8 and flags.shape in (shape, batch + shape)

    def _by_part(self, flags: Any) -> Flags:
        barred, starts = flags == 0, np.cumsum(self._sizes) - self._sizes
        if (shut := np.logical_and.reduceat(barred, starts, axis=-1)).any():
            part = self._effectors.parts[int(np.argwhere(shut)[0, -1])]
            raise NothingAllowedError(f"action_mask allows no action: no setting of {part.name!r}")
        padded = np.concatenate([barred, np.zeros_like(barred[..., :1])], axis=-1)
        return np.ascontiguousarray(padded[..., self._flags_of_choices].any(axis=-1)).view(np.uint8)

    def _by_combination(self, flags: Any) -> Flags:
        barred = _check_any(flags == 0)[..., self._actions_of_combinations]
        if len(self._auctions.first) > 2:
            barred = np.concatenate([np.zeros((*barred.shape[:-1], self.choices), bool), barred], axis=-1)
        return np.ascontiguousarray(barred).view(np.uint8)

    @cached_property
    def _flags_of_choices(self) -> Ints:
        """For each choice, the places of its settings in a mask by parts; -1 to fill the row."""
        first, sizes = self._auctions.first, self._sizes
        owners = np.repeat(np.arange(len(first) - 1), np.diff(first))
        settings = settings_of(self._auctions, np.arange(self.choices)[:, None])[:, : len(sizes)]
        own = owners[:, None] == self._auctions.outputs[: len(sizes), AUCTION]
        places = np.sort(np.where(own, settings + np.cumsum(sizes) - sizes, -1), axis=1)
        return places[:, -int(own.sum(axis=1).max()) :]

    @cached_property
    def _actions_of_combinations(self) -> Ints:
        counts = np.diff(self._auctions.first).tolist()
        if math.prod(counts) > MAX_COMBINATIONS:
            raise ValueError(f"a mask can cover {MAX_COMBINATIONS:,} combinations; give one for each part")
        chosen = np.indices(counts).reshape(len(counts), -1).T + self._auctions.first[:-1]
        settings = settings_of(self._auctions, chosen)[:, : len(self._sizes)]
        return np.asarray(np.ravel_multi_index(tuple(settings.T), self._sizes))


def mask_within(observation: Any) -> Any:
    """Return the mask that a dictionary observation holds, or None."""
    return (
        next((observation[name] for name in MASK_NAMES if name in observation), None)
        if isinstance(observation, dict)
        else None
    )


def _pieces(effectors: Effectors, mask: Any, batch: tuple[int, ...]) -> Iterator[Any]:
    """Yield each part's flags from Gymnasium's nested masks."""
    sizes = iter(effectors.sizes)

    def walk(layout: Layout, mask: Any, is_binary: bool) -> Iterator[Any]:
        inner = layout.parts or [
            (index, Layout(layout.shape[1:])) for index in range(*layout.shape[:1] or [0])
        ]
        if not inner:
            size = next(sizes)
            flags = np.ones(size) if mask is None else _numbers(mask)
            if (
                is_binary and size == 2 and flags.shape == ()
            ):  # Gymnasium's MultiBinary: 0, 1, or 2 for either
                flags = np.array([flags != 1, flags != 0])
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


def _check_any(barred: NDArray[np.bool_]) -> NDArray[np.bool_]:
    if barred.all(axis=-1).any():
        raise NothingAllowedError("action_mask allows no action")
    return barred
