"""An n-gram as a user names it: ARPA, our own file, or a folder that holds one."""

from pathlib import Path

from rehear.errors import UserError
from rehear.formats.arrays import stored_kind
from rehear.formats.files import open_bytes
from rehear.ngram.model import NgramModel, load_ngram, save_ngram
lazy from rehear.ngram.arpa_reader import read_arpa
lazy from rehear.ngram.arpa_writer import write_arpa

NGRAM_FILE = "lm.ngram"


def is_ngram(path: Path) -> bool:
    """As against text."""
    if path.is_dir() or not path.is_file() or stored_kind(path):
        return path.is_dir() or path.is_file()
    with open_bytes(path) as stream:
        return b"\\data\\" in stream.read(4096)


def open_ngram(path: Path, jobs: int = 1) -> NgramModel:
    for inside in (path / NGRAM_FILE, path / "ngram" / NGRAM_FILE):
        if inside.is_file():
            return load_ngram(inside)
    if path.is_dir():
        raise UserError(f"{path}: this folder holds no language model; give one such as exp/demo/lang")
    if stored_kind(path):
        return load_ngram(path)
    return read_arpa(path, jobs)


def store_ngram(path: Path, model: NgramModel, jobs: int = 1) -> None:
    """As ARPA if the name says so."""
    if ".arpa" in [suffix.lower() for suffix in path.suffixes[-2:]]:
        write_arpa(path, model, jobs)
    else:
        save_ngram(path, model)
