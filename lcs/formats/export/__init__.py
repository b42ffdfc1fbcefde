"""An agent as source code that depends on nothing, and acts exactly as the agent does. See `docs/export.md`.

`program` holds a policy's logic once, in a small part of Python. `sources` wraps that program as a Python
module, or its `translation` as a C file.
"""

from lcs.formats.export.sources import export_c, export_python

__all__ = ["export_c", "export_python"]
