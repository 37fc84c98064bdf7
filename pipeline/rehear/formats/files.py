"""Text files in, whole files out."""

import gzip
import io
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from compression.zstd import ZstdError
from contextlib import contextmanager
from functools import partial
from lzma import LZMAError
from pathlib import Path
from typing import IO, Any

from xopen import isal_zlib, xopen, zlib_ng

from rehear.errors import UserError

LONGEST_LINE, LONGEST_TEXT = 20_000_000, 500_000_000  # characters
_DAMAGE = (
    EOFError,
    LZMAError,
    ZstdError,
    gzip.BadGzipFile,
    *(each.error for each in (zlib, isal_zlib, zlib_ng) if each),
)
_NOT_UTF8 = "this is not UTF-8 text; save or convert it as UTF-8"


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file, plain or compressed."""
    try:
        with xopen(path, "rb", threads=0) as stream:
            yield stream
    except _DAMAGE as error:
        raise UserError(f"{path}: the compressed file is damaged ({error})") from None


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    try:
        with open_bytes(path) as stream:
            yield io.TextIOWrapper(stream, encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path}: {_NOT_UTF8}") from None


def read_text(path: Path, longest: int = LONGEST_TEXT) -> str:
    with open_text(path) as stream:
        text = stream.read(longest + 1)
    if len(text) > longest:
        raise UserError(f"{path}: it holds over {longest:,} characters, which is the limit for such a file")
    return text


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers."""
    with open_text(path) as stream:
        for number, line in enumerate(iter(partial(stream.readline, LONGEST_LINE + 1), ""), 1):
            if len(line) > LONGEST_LINE:
                raise UserError(f"{path}:{number}: the line is over {LONGEST_LINE:,} characters; split it")
            if "\0" in line:
                raise UserError(f"{path}:{number}: {_NOT_UTF8}")
            if stripped := line.removeprefix("\ufeff").strip():  # `cat` leaves each file's BOM in place
                yield number, stripped


def read_lines(path: Path) -> list[str]:
    return [line for _, line in numbered_lines(path)]


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise UserError(f"{path}:{error.lineno}: not valid JSON ({error.msg})") from None
    except RecursionError:
        raise UserError(f"{path}: the JSON is nested too deeply") from None


def files_under(folder: Path) -> list[Path]:
    """Sorted. Links are followed, each folder is read once, and what is hidden is left out."""
    found, seen = [], {folder.resolve()}
    for parent, subfolders, names in os.walk(folder, followlinks=True):
        shown = sorted(name for name in subfolders if not name.startswith("."))
        places = {Path(parent, name).resolve(): name for name in shown}
        subfolders[:] = sorted(places[place] for place in places.keys() - seen)
        seen.update(places)
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found)


def check_not_input(output: Path, inputs: Iterable[Path | None]) -> None:
    if output.exists() and any(each and each.exists() and each.samefile(output) for each in inputs):
        raise UserError(f"{output}: this is also an input, and would be lost; choose another output")


def flush_to_disk(path: Path) -> None:
    with path.open("rb") as stream:
        os.fsync(stream.fileno())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        flush_to_disk(scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def writing_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Compressed if the name says so."""
    with replacing(path) as scratch, xopen(scratch, "wb", threads=0) as stream:
        yield stream


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with writing_bytes(path) as stream:
        stream.writelines(f"{line}\n".encode() for line in lines)


def write_json(path: Path, value: Any) -> None:
    write_lines(path, [json.dumps(value, indent=2, ensure_ascii=False)])
