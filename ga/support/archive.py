"""The container of everything that `ga` and `lcs` save: a zip of one JSON header and NumPy arrays.

Nothing in it is pickled, and each member has a checksum.
"""

import io
import json
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ga.support.files import PathLike

MAX_BYTES = 2 << 30  # once unpacked
_MAX_HEADER_BYTES = 64 << 20
_HEADER = "header.json"
# What zipfile, json, NumPy and our own constructors raise on contents that make no sense.
_NONSENSE = (
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError, EOFError, OSError, RuntimeError, SyntaxError),
    *(ArithmeticError, AttributeError, LookupError, MemoryError, TypeError, ValueError),
)


def write_archive(
    file: BinaryIO,
    kind: str,
    version: int,
    header: Mapping[str, Any],
    arrays: Mapping[str, NDArray[Any]],
    *,
    compress: bool = True,
) -> None:
    if sum(array.nbytes for array in arrays.values()) > MAX_BYTES - _MAX_HEADER_BYTES:
        raise ValueError(f"this {kind} is too large to save: the limit is {MAX_BYTES >> 30} GiB")
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
        with archive.open(_HEADER, "w") as member:  # undated, so that equal contents give equal files
            member.write(
                json.dumps({"format": kind, "version": version, **header}, default=np.generic.item).encode()
            )
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


class Archive:
    """An open archive. Arrays are read when asked for."""

    def __init__(self, members: zipfile.ZipFile, kind: str, version: int) -> None:
        self._members = members
        listed = members.infolist()
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in listed):
            raise ValueError("it uses an unknown compression")
        if _HEADER not in members.namelist():
            raise ValueError("it is some other kind of archive")
        oversized = members.getinfo(_HEADER).file_size > _MAX_HEADER_BYTES
        if oversized or sum(member.file_size for member in listed) > MAX_BYTES:
            raise ValueError("it unpacks to more than the size limit")
        self.header: dict[str, Any] = json.loads(self._read(_HEADER))
        if self.header["format"] != kind:
            raise ValueError(f"it holds a {self.header['format']!s:.40}")
        if self.header["version"] not in range(1, version + 1):
            raise ValueError(
                f"it has format version {self.header['version']!s:.20}, and this release reads up to "
                f"{version}; upgrade holland-lcs"
            )

    def array(self, name: str, dtype: Any, shape: tuple[int | None, ...]) -> NDArray[Any]:
        """Read an array, and refuse any other type or shape. None stands for any length."""
        array = np.lib.format.read_array(io.BytesIO(self._read(f"{name}.npy")), allow_pickle=False)
        fits = array.ndim == len(shape) and all(
            n in (None, m) for n, m in zip(shape, array.shape, strict=True)
        )
        if array.dtype != dtype or not fits:
            raise ValueError(f"its array {name!r} has the wrong type or shape: {array.dtype}, {array.shape}")
        return np.array(array, order="C", copy=None)

    def _read(self, name: str) -> bytes:
        with self._members.open(name) as member:
            return member.read(self._members.getinfo(name).file_size)  # never more than it declares


def kind_of(path: PathLike) -> str | None:
    """Return the format that an archive names; None for any other file, which its reader will report."""
    with suppress(*_NONSENSE):
        if Path(path).is_file():  # a pipe can be read only once
            with zipfile.ZipFile(path) as members, members.open(_HEADER) as header:
                return str(json.loads(header.read(_MAX_HEADER_BYTES))["format"])
    return None


@contextmanager
def read_archive(source: PathLike | bytes, kind: str, version: int) -> Iterator[Archive]:
    """Open an archive. Any fault found inside the block becomes a `ValueError` that names the file."""
    with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
        try:
            if not zipfile.is_zipfile(file):
                raise ValueError("it is cut short, or is some other kind of file")
            with zipfile.ZipFile(file) as members:
                yield Archive(members, kind, version)
        except _NONSENSE as error:
            cause = error if type(error) is ValueError else f"it is damaged ({type(error).__name__}: {error})"
            name = "these bytes" if isinstance(source, bytes) else source
            raise ValueError(f"cannot load {name} as a {kind}: {cause}") from error
