"""An agent as source code that depends on nothing, and acts exactly as the agent does. See `docs/export.md`.

`description` lists a policy's tests in no language. `program` and `routines` hold its logic once, in a
small part of Python. `python` wraps that program, and `c` has it translated.
"""

from lcs.formats.export.c import export_c
from lcs.formats.export.python import export_python

__all__ = ["export_c", "export_python"]
