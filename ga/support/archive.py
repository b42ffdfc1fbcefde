"""The container of everything that `ga` and `lcs` save: a zip of one JSON header and NumPy arrays.

Nothing in it is pickled, and each member has a checksum.
"""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ga.support.files import PathLike

MAX_BYTES = 2 << 30  # once unpacked
_HEADER = "header.json"


def write_archive(
    file: BinaryIO,
    kind: str,
    version: int,
    header: Mapping[str, Any],
    arrays: Mapping[str, NDArray[Any]],
    *,
    compress: bool = True,
) -> None:
    if sum(array.nbytes for array in arrays.values()) > 0.97 * MAX_BYTES:  # the rest is for the header
        raise ValueError(f"this {kind} is too large to save: the limit is {MAX_BYTES >> 30} GiB")
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
        with archive.open(_HEADER, "w") as member:  # undated, so that equal contents give equal files
            member.write(
                json.dumps({"format": kind, "version": version, **header}, default=np.generic.item).encode()
            )
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)


class Archive:
    """An open archive. Arrays are read when asked for."""

    def __init__(self, members: zipfile.ZipFile) -> None:
        self._members = members
        self.names = [name.removesuffix(".npy") for name in members.namelist()]
        if _HEADER not in self.names:
            raise ValueError("it is some other kind of archive")
        if sum(member.file_size for member in members.infolist()) > MAX_BYTES:
            raise ValueError("it unpacks to more than the size limit")
        self.header: dict[str, Any] = json.loads(members.read(_HEADER))

    def __getitem__(self, name: str) -> NDArray[Any]:
        # The member is read to its end first, since that is when its checksum is tested.
        return np.array(np.load(io.BytesIO(self._members.read(f"{name}.npy"))), order="C", copy=None)

    def array(self, name: str, dtype: Any, shape: tuple[int | None, ...]) -> NDArray[Any]:
        """Read an array, and refuse any other type or shape. None stands for any length."""
        array = self[name]
        fits = array.ndim == len(shape) and all(
            n in (None, m) for n, m in zip(shape, array.shape, strict=True)
        )
        if array.dtype != dtype or not fits:
            raise ValueError(f"its array {name!r} has the wrong type or shape: {array.dtype}, {array.shape}")
        return array


def kind_of(path: PathLike) -> str | None:
    """Return the format that an archive names; None for any other file, which its reader will report."""
    if Path(path).is_file():  # a pipe can be read only once
        with suppress(Exception), zipfile.ZipFile(path) as members:
            return str(Archive(members).header["format"])
    return None


@contextmanager
def read_archive(source: PathLike | bytes, kind: str, version: int) -> Iterator[Archive]:
    """Open an archive. Any fault found inside the block becomes a `ValueError` that names the file."""
    with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
        try:
            if not zipfile.is_zipfile(file):
                raise ValueError("it is cut short, or is some other kind of file")
            archive = Archive(zipfile.ZipFile(file))
            if (held := archive.header["format"]) != kind:
                raise ValueError(f"it holds a {held!s:.40}")
            if (saved := archive.header["version"]) not in range(1, version + 1):
                raise ValueError(
                    f"it has format version {saved!s:.20}, and this release reads up to {version}; "
                    "upgrade holland-lcs"
                )
            yield archive
        except Exception as error:  # zipfile, json and NumPy raise a dozen kinds on a damaged file
            cause = error if type(error) is ValueError else f"it is damaged ({type(error).__name__}: {error})"
            name = "these bytes" if isinstance(source, bytes) else source
            raise ValueError(f"cannot load {name} as a {kind}: {cause}") from error
