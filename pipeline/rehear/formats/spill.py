"""Arrays that may be larger than memory."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

_BLOCK = 1 << 22


def spill(pieces: Iterable[np.ndarray], dtype: type, folder: Path | None = None) -> np.ndarray:
    """The pieces joined, and mapped from a nameless file that lasts as long as the array."""
    with TemporaryFile(dir=folder) as stream:
        for piece in pieces:
            stream.write(np.asarray(piece, dtype).data)
        stream.flush()
        return np.asarray(np.memmap(stream, dtype, "r+")) if stream.tell() else np.empty(0, dtype)


def blocks(length: int) -> Iterator[slice]:
    """Slices that are small enough to copy."""
    return (slice(start, min(start + _BLOCK, length)) for start in range(0, length, _BLOCK))
