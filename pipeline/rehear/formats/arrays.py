"""Stored models: named arrays and JSON settings in one safetensors file, with a format version."""

import json
import mmap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from rehear.errors import UserError
from rehear.formats.files import replacing

FORMAT_VERSION = 1


def save_arrays(path: Path, kind: str, arrays: Mapping[str, np.ndarray], settings: Any) -> None:
    # One metadata key: several would be written in varying order, and equal models should be equal files.
    header = json.dumps({"kind": kind, "version": FORMAT_VERSION, "settings": settings}, ensure_ascii=False)
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with replacing(path) as scratch:
        scratch.touch()
        mode = scratch.stat().st_mode
        try:
            save_file(contiguous, scratch, {"rehear": header})
        except SafetensorError as error:
            raise UserError(f"{path}: cannot be written ({error})") from None
        scratch.chmod(mode)  # safetensors ignores the umask, and work folders are shared


def stored_kind(path: Path) -> str | None:
    """What kind of model one of our files holds. For any other file, None."""
    with path.open("rb") as stream:
        is_safetensors = stream.read(9)[4:] == b"\0\0\0\0{"  # the header's length, and then the header
    return _read_header(path, "model")["kind"] if is_safetensors else None


def _read_header(path: Path, kind: str) -> Any:
    try:
        with safe_open(path, "numpy") as checked:  # validates every offset and shape
            header = json.loads((checked.metadata() or {})["rehear"])
        return {"kind": header["kind"], "version": int(header["version"]), "settings": header["settings"]}
    except SafetensorError, KeyError, TypeError, ValueError:
        raise UserError(f"{path}: not a rehear {kind}, or a damaged one") from None


def load_arrays(path: Path, kind: str) -> tuple[dict[str, np.ndarray], Any]:
    """The arrays, memory-mapped copy-on-write, and the settings."""
    with path.open("rb") as stream:
        header = _read_header(path, kind)
        mapped = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY)
    if header["kind"] != kind:
        raise UserError(f"{path}: this is a rehear {header['kind']}, not the {kind} that was expected")
    if header["version"] > FORMAT_VERSION:
        raise UserError(f"{path}: written in format {header['version']} by a newer rehear; upgrade")
    body = 8 + int.from_bytes(mapped[:8], "little")
    entries = json.loads(mapped[8:body])
    del entries["__metadata__"]
    arrays = {}
    for name, entry in entries.items():
        start, stop = entry["data_offsets"]
        dtype = f"<{entry['dtype'][0].lower()}{int(entry['dtype'][1:]) // 8}"  # F32 is <f4
        raw = np.frombuffer(mapped, np.uint8, stop - start, body + start)
        arrays[name] = raw.view(dtype).reshape(entry["shape"])
    return arrays, header["settings"]
