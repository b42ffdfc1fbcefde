"""Opening a text file, which may be compressed."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ga.support.files import PathLike


@contextmanager
def open_text(path: PathLike, encoding: str = "utf-8") -> Iterator[IO[str]]:
    """Open a file, unpacking it if its name ends in .gz. Faults found inside the block get its name."""
    opener = gzip.open if Path(path).suffix.lower() == ".gz" else open
    undecodable = f"{path}: it is not {encoding} text; save it as UTF-8, or give the encoding option"
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(undecodable) from None
    try:
        with opener(path, "rt", encoding=encoding) as file:
            yield file
    except UnicodeError:
        raise ValueError(undecodable) from None
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{path}: it cannot be unpacked: {error}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
