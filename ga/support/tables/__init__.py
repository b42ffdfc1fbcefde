"""The one reader of tables, as spreadsheets and people save them.

`read_table` gives columns by name. A `Sheet` gives bare rows, for layouts that are not columns.
"""

from ga.support.tables.sheet import Row, Sheet
from ga.support.tables.table import Table, read_table
from ga.support.tables.text import open_text

__all__ = ["Row", "Sheet", "Table", "open_text", "read_table"]
