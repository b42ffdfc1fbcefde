"""What the maps of a policy share: asking for its actions, their colours, and saving as an image."""

import colorsys
from abc import abstractmethod
from pathlib import Path
from typing import Any

from ga.support.charts import check_image
from ga.support.files import PathLike, replacing
from lcs.arrays import Floats, Ints, Levels
from lcs.policy import Policy
from lcs.prediction import state_after, unfold
from lcs.views.text import View

# Okabe and Ito's palette, which stays distinct with poor colour vision.
_COLOURS = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#0072b2", "#d55e00", "#999999")
_GOLDEN = 0.618034  # of a turn between hues, so that neighbours differ


class Map(View):
    """A picture of what an agent does where."""

    @abstractmethod
    def draw(self, figure: Any) -> None:
        """Draw on a matplotlib figure."""

    def save(self, path: PathLike) -> None:
        """Write an image in the format that the path's suffix names."""
        check_image(path)
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        with rc_context({"text.parse_math": False}), replacing(path) as file:  # a name is not a formula
            self.draw(figure := Figure(figsize=(7.2, 4.8), layout="constrained"))
            figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=130)


def decide(policy: Policy, readings: Floats, registers: Ints) -> tuple[Levels, Ints]:
    """Return the settings for each row of readings, with no mask, and the registers' bits afterwards.

    Where detectors remember, each row is taken as an episode's first step.
    """
    body, auctioneer = policy.body, policy.auctioneer
    has_bits = bool(body.registers) and not body.detectors.remembers
    state = registers if has_bits else None
    recall, settings = unfold(body, auctioneer.floor.board, state, None, (len(readings),))
    auctioneer.decide_all(readings, recall, settings)
    return settings, state_after(body, recall, settings) if has_bits else 0 * registers


def colour(action: int) -> str:
    if action < len(_COLOURS):
        return _COLOURS[action]
    return "#" + "".join(
        f"{int(255 * part):02x}" for part in colorsys.hsv_to_rgb(action * _GOLDEN % 1, 0.6, 0.9)
    )
