"""One screenful: the latest cycle, settlement, births and deaths."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from lcs.analysis.watching.events import Birth, Cycle, Death, Event, Notice, Settlement, Stint
from lcs.analysis.watching.watcher import Watcher
from lcs.discovery.ladder import GENERATIONS, freeze_ladder
from lcs.journal import Phase
from lcs.population.store import living
from lcs.views.maze_map import is_maze
from lcs.views.playback import Scene, painter
from lcs.views.text import count, plain
from lcs.views.watch.credit_map import CreditMap, credit_map
from lcs.views.watch.wording import STINTS, lines, outcome

_NEWS = 20  # births, deaths and notices that are kept
_RECENT = 20  # episodes, over which the return is averaged
_SUMS = 3  # of a ladder, at most
_SCENE = 9  # rows, on a screen of 24
_LEAST_PANEL = 4  # rows

Rows = list[list[Segment]]


@dataclass(frozen=True, kw_only=True)
class Frame:
    """What the screen shows after an event. It holds nothing that the run goes on to change.

    Attributes
    ----------
    ladder
        While one is being tuned, its generation and its first sums.
    latest
        That event, which is marked in the margin.
    news
        Births, deaths and notices, the newest first.
    """

    status: str
    stint: Phase
    ladder: tuple[str, ...]
    latest: Event | None
    cycle: Cycle | None
    picture: str
    maze: CreditMap | None
    settlement: Settlement | None
    news: tuple[Birth | Death | Notice, ...]

    def rows(self, console: Console, width: int, height: int, raw: bool) -> Rows:
        """Lay it out. The panel of the latest event has room to wrap its rules."""
        page = _Page(console, width)
        is_learning = self.stint is Phase.LEARNING
        page.add(
            [plain(self.status, "bold"), plain(STINTS[self.stint], "dim" if is_learning else "reverse")], 2
        )
        page.add(map(plain, self.ladder))
        if not is_learning:
            page.style = Style(dim=True)
        if self.cycle is not None:
            self._add_cycle(page, self.cycle, max(3, _SCENE + min(height - 23, (height - 23) // 3)))
        room, is_news = height - len(page.rows), isinstance(self.latest, Birth | Death | Notice)
        upper = _LEAST_PANEL if is_news else max(room - _LEAST_PANEL, room // 2)
        page.add(self._settlement(upper, raw), upper, marked=isinstance(self.latest, Settlement))
        self._add_news(page, room - upper, raw)
        return page.rows[:height]

    def _add_cycle(self, page: "_Page", cycle: Cycle, rows: int) -> None:
        picture = self.maze.picture if self.maze else self.picture
        page.add([Scene(cycle.decision, picture, rows - 1, stacks=False)], rows)
        page.add([self.maze.key] if self.maze else [])
        long = 1 + (len(cycle.decision.auctions) > 1)
        page.add([outcome(cycle)], long, marked=self.latest is cycle, wraps=long)
        if cycle.decision.policy.body.guards:
            page.add([plain(f"Guards that hold: {'; '.join(cycle.decision.guards) or 'none'}", "dim")])

    def _settlement(self, rows: int, raw: bool) -> Iterable[Text]:
        if self.settlement is None:
            return [plain("No step has been settled yet.", "dim")]
        return lines(self.settlement, rows - 1, raw)

    def _add_news(self, page: "_Page", rows: int, raw: bool) -> None:
        stop = len(page.rows) + rows
        if not self.news:
            page.add([plain("No rule has been born yet. Press b to skip to the first birth.", "dim")])
        for event in self.news:
            texts, is_latest = list(lines(event, 0, raw)), event is self.latest
            page.add(texts, marked=is_latest, wraps=max(1, rows // len(texts)) if is_latest else 1)
            if len(page.rows) >= stop:
                return


class _Page:
    """Rows of a screen, with a margin in which to mark the latest event."""

    def __init__(self, console: Console, width: int) -> None:
        self._console, self._options = console, console.options.update(width=max(1, width - 1), height=None)
        self.rows: Rows = []
        self.style: Style | None = None  # of the rows still to be added

    def add(
        self, parts: Iterable[RenderableType], height: int | None = None, marked: bool = False, wraps: int = 1
    ) -> None:
        """Add the parts, cut or padded to a `height` if one is given. A text takes at most `wraps` rows."""
        rows = [row for part in parts for row in self._render(part, wraps)]
        rows = rows if height is None else (rows + [[]] * height)[:height]
        self.rows += [
            [Segment("▌" if marked and row else " "), *Segment.apply_style(row, self.style)] for row in rows
        ]

    def _render(self, part: RenderableType, wraps: int) -> Iterator[list[Segment]]:
        if not isinstance(part, Text):
            yield from self._console.render_lines(part, self._options)
            return
        width = self._options.max_width
        for number in range(wraps):
            if number == wraps - 1 or part.cell_len <= width:
                break
            cuts = (part.plain.rfind(gap, width // 2, width + len(gap)) for gap in (" and ", " "))
            cut = next((cut for cut in cuts if cut > 0), width)
            yield self._row(part[:cut])
            part = Text("     ") + part[cut:]
        yield self._row(part)

    def _row(self, text: Text) -> list[Segment]:
        return self._console.render_lines(text, self._options.update(no_wrap=True, overflow="ellipsis"))[0]


class Chronicle:
    """Keeps the latest events of each kind, to make frames of."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher, self._draw = watcher, painter(watcher.env)
        self._maze: Any = watcher.env.unwrapped if is_maze(watcher.env) else None
        self._latest: Event | None = None
        self._cycle: Cycle | None = None
        self._settlement: Settlement | None = None
        self._picture, self._news = "", deque[Birth | Death | Notice](maxlen=_NEWS)

    def enter(self, event: Event) -> None:
        self._latest = event
        if isinstance(event, Cycle):
            self._cycle, self._picture = event, "" if self._maze else self._draw()
        elif isinstance(event, Settlement):
            self._settlement = event
        elif not isinstance(event, Stint):
            self._news.appendleft(event)

    def frame(self) -> Frame:
        return Frame(
            status=self._status(),
            stint=self._watcher.stint,
            ladder=tuple(self._ladder()),
            latest=self._latest,
            cycle=self._cycle,
            picture=self._picture,
            maze=self._credit_map(),
            settlement=self._settlement,
            news=tuple(self._news),
        )

    def _status(self) -> str:
        training = self._watcher.training
        parts = [f"Step {training.schedule.steps:,}", count(len(living(training.learner.population)), "rule")]
        if len(returns := training.history.returns[-_RECENT:]):
            parts.append(
                f"return {returns.mean():z.4g} in {training.history.lengths[-_RECENT:].mean():,.1f} steps"
            )
        if training.champion is not None and training.champion.returns:
            parts.append(f"best trial {training.champion.mean:z.4g}")
        return "  ".join(parts)

    def _ladder(self) -> Iterator[str]:
        learner = self._watcher.training.learner
        if self._watcher.stint is Phase.TUNING and (ladder := getattr(learner, "ladder", None)):
            yield f"Generation {ladder.record[GENERATIONS]:,.0f}. The higher its sum, the higher a setting:"
            sums = freeze_ladder(ladder, learner.body, ladder.moments[-1:, :-1]).detectors.bred[:_SUMS]
            yield from (
                f"  {part.name}: {its.name}" for part, its in zip(learner.effectors.parts, sums, strict=False)
            )

    def _credit_map(self) -> CreditMap | None:
        if self._maze is None:
            return None
        if isinstance(self._latest, Settlement):
            return credit_map(self._watcher.policy(), self._maze, self._latest.place, "$")
        return credit_map(self._watcher.policy(), self._maze, self._maze.position, "@")
