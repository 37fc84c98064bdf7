"""Kaldi archives of matrices. The only module that touches kaldiio.

kaldiio's own loaders unpickle `PKL` entries and run paths that end in a pipe. So files are opened here,
and kaldiio is handed only those entries that begin like a Kaldi matrix.
"""

import os
import re
import struct
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import kaldiio
import numpy as np
from kaldiio import matio

from rehear.errors import UserError
from rehear.formats.files import replacing
from rehear.formats.tables import read_table, write_table

Writer = Callable[[str, np.ndarray], None]

_KEY, _LONGEST_KEY = re.compile(rb"\s*(\S+)[ \t]"), 4096


@contextmanager
def writing_archive(folder: Path, name: str) -> Iterator[Writer]:
    """Yield a function that adds a matrix to NAME.ark. NAME.scp follows once the ark is whole."""
    path, locations = (folder / f"{name}.ark").absolute(), {}
    with replacing(path) as scratch, scratch.open("wb") as stream:

        def write(key: str, matrix: np.ndarray) -> None:
            locations[key] = f"{path}:{stream.tell() + len(key.encode()) + 1}"
            # Kaldi accepts an empty matrix only as 0 by 0.
            kaldiio.save_ark(stream, {key: matrix if matrix.size else matrix.reshape(0, 0)})

        yield write
    write_table(folder / f"{name}.scp", locations)


def read_ark(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Binary, compressed or text."""
    with path.open("rb") as stream:
        while (head := stream.read(_LONGEST_KEY)).strip():
            if not (found := _KEY.match(head)):
                raise UserError(f"{path}: not a Kaldi ark, or a damaged one")
            stream.seek(found.end() - len(head), 1)
            key = found[1].decode(errors="replace")
            yield key, _read_matrix(stream, f"{path}: entry {key}")


def save_matrix(path: Path, matrix: np.ndarray) -> None:
    """One matrix with no key, which is how Kaldi keeps global CMVN statistics."""
    with replacing(path) as scratch, scratch.open("wb") as stream:
        kaldiio.save_mat(stream, matrix)


def load_matrix(path: Path) -> np.ndarray:
    with path.open("rb") as stream:
        return _read_matrix(stream, str(path))


class IndexedArk(Mapping[str, np.ndarray]):
    """The matrices that an scp file points to, each read from disk when asked for."""

    def __init__(self, scp: Path, ark: Path | None = None) -> None:
        """`ark` replaces the paths in the scp, which go stale when its folder is moved."""
        self._locations: dict[str, tuple[Path, int]] = {}
        for key, location in read_table(scp).items():
            path, _, offset = location.rpartition(":")
            if not offset.isdecimal():
                raise UserError(f"{scp}: {key} should point to ARK:OFFSET; commands are never run")
            self._locations[key] = (ark or Path(path), int(offset))

    def __getitem__(self, key: str) -> np.ndarray:
        path, offset = self._locations[key]
        with path.open("rb") as stream:
            stream.seek(offset)
            return _read_matrix(stream, f"{path}: entry {key}")

    def __contains__(self, key: object) -> bool:
        return key in self._locations

    def __iter__(self) -> Iterator[str]:
        return iter(self._locations)

    def __len__(self) -> int:
        return len(self._locations)


def open_archive(folder: Path, name: str) -> IndexedArk:
    return IndexedArk(folder / f"{name}.scp", folder / f"{name}.ark")


class _Bounded:
    """kaldiio reads as many bytes as a header claims, and only then finds that they are not there."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self._size = stream, os.fstat(stream.fileno()).st_size

    def read(self, size: int) -> bytes:
        if not 0 <= size <= self._size - self._stream.tell():
            raise ValueError
        return self._stream.read(size)


def _read_matrix(stream: BinaryIO, place: str) -> np.ndarray:
    start = stream.read(8)
    stream.seek(-len(start), 1)
    try:
        if start.startswith(b"\0B"):
            return matio.read_matrix_or_vector(_Bounded(stream))
        if start.lstrip().startswith(b"["):
            return _read_text_matrix(stream)
    except AssertionError, ValueError, struct.error:
        raise UserError(f"{place} is cut short or damaged") from None
    raise UserError(f"{place} is not a Kaldi matrix; other kinds of entry, such as pickles, are not opened")


def _read_text_matrix(stream: BinaryIO) -> np.ndarray:
    """kaldiio's reader fails on an empty one, and on a vector whose first number is whole."""
    lines = [stream.readline().partition(b"[")[2]]
    while b"]" not in lines[-1] and (line := stream.readline()):
        lines.append(line)
    lines[-1] = lines[-1][: lines[-1].index(b"]")]
    rows = [line.split() for line in lines if line.strip()]
    return np.array(rows if len(lines) > 1 else lines[0].split(), np.float32)
