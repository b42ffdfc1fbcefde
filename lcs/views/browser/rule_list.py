"""A list of rules that draws only the rows on the screen, so that any population scrolls at once."""

from dataclasses import dataclass
from typing import ClassVar

from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from lcs.rules import Rule
from lcs.views.table import RuleTable

_USUAL_WIDTH = 80  # until the list is given its size


class RuleList(ScrollView, can_focus=True):
    """A `RuleTable` under a fixed header, with a cursor."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {"rule-list--cursor", "rule-list--header"}
    DEFAULT_CSS = """
    RuleList { height: 1fr; overflow-x: hidden; scrollbar-size-vertical: 1; }
    RuleList > .rule-list--header { background: $panel; }
    RuleList > .rule-list--cursor { background: $boost; }
    RuleList:focus > .rule-list--cursor { text-style: reverse; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "Open"),
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", "jump(0)", show=False),
        Binding("end", "jump(-1)", show=False),
    ]

    @dataclass
    class Highlighted(Message):
        rule: Rule | None

    @dataclass
    class Opened(Message):
        source: "RuleList"
        rule: Rule

    @dataclass
    class HeadingClicked(Message):
        name: str

    def __init__(self, table: RuleTable, id: str) -> None:
        super().__init__(id=id)
        self.table, self._columns, self.cursor = table, table.layout(_USUAL_WIDTH), 0

    @property
    def rule(self) -> Rule | None:
        """The rule under the cursor."""
        return self.table.rules[self.cursor] if self.table.rules else None

    def show(self, table: RuleTable, cursor: int = 0) -> None:
        self.table, self._columns = table, table.layout(self.size.width)
        self.virtual_size = Size(0, len(table.rules) + 1)
        self.move_to(cursor)

    def move_to(self, row: int) -> None:
        self.cursor = max(0, min(row, len(self.table.rules) - 1))
        top = max(min(self.scroll_offset.y, self.cursor), self.cursor - self._page + 1)
        self.scroll_to(y=top, animate=False, immediate=True)
        self.refresh()
        self.post_message(self.Highlighted(self.rule))

    @property
    def _page(self) -> int:
        return max(1, self.size.height - 1)

    def on_resize(self) -> None:
        self.show(self.table, self.cursor)

    def render_line(self, y: int) -> Strip:
        row, style, width = (
            self.scroll_offset.y + y - 1,
            self.rich_style,
            self.scrollable_content_region.width,
        )
        if y == 0:
            segments, style = [self._columns.header()], self.get_component_rich_style("rule-list--header")
        elif row < len(self.table.rules):
            segments = self._columns.line(row)
            style = self.get_component_rich_style("rule-list--cursor") if row == self.cursor else style
        else:
            segments = [Segment(self.table.caption if row == 0 else "")]
        line = Strip(segments)
        if line.cell_length > width:
            line = Strip([*line.crop(0, width - 1), Segment("…")])
        return line.extend_cell_length(width).apply_style(style)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is None:
            return
        if offset.y == 0 and (name := self._columns.column_at(offset.x)):
            self.post_message(self.HeadingClicked(name))
        elif offset.y > 0:
            self.move_to(self.scroll_offset.y + offset.y - 1)
            if event.chain > 1:
                self.action_open()

    def action_move(self, rows: int) -> None:
        self.move_to(self.cursor + rows)

    def action_page(self, pages: int) -> None:
        self.move_to(self.cursor + pages * self._page)

    def action_jump(self, row: int) -> None:
        self.move_to(row % max(1, len(self.table.rules)))

    def action_open(self) -> None:
        if self.rule is not None:
            self.post_message(self.Opened(self, self.rule))
