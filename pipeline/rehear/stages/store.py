"""Artefact folders, and the links to them.

A folder is named KEY-GENERATION. The key covers the artefact's settings and the contents of its inputs, so
an input that is made again and comes out the same changes nothing downstream. A new generation starts when
the code has changed or on --force; no finished folder is ever written to again.
"""

import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic_core import to_jsonable_python

from rehear.formats.contents import ATTEMPT, CHECKPOINT, DONE, LOG, SETTINGS, content_files
from rehear.formats.files import flush_to_disk, read_json, write_json
from rehear.formats.tables import read_table
from rehear.progress import log, log_to_file
from rehear.sources import code_digest
from rehear.stages.artefacts import Artefact
from rehear.stages.experiment import Experiment
from rehear.stages.fingerprints import content_digest, digest, stat_digest

_HOMES, _USUAL_HOME = {1: "data/.store", 2: "dump"}, "exp/.store"
_FOLDER_NAME = re.compile(r".+-[0-9a-f]{16}-\d+")


def folder_stem(experiment: Experiment, artefact: Artefact, inputs: Mapping[str, Path]) -> Path:
    contents = {
        role: _identity(folder, listens=artefact.stage == 2 or role == "audio")
        for role, folder in inputs.items()
    }
    key = digest([artefact.maker, artefact.settings, experiment.normalisation, artefact.outside, contents])
    home = experiment.workdir / _HOMES.get(artefact.stage, _USUAL_HOME)
    return home / f"{artefact.name.replace('/', '-')}-{key}"


def is_done(folder: Path) -> bool:
    return (folder / DONE).is_file()


def finished(stem: Path) -> list[Path]:
    """Newest first."""
    return [folder for folder in reversed(_generations(stem)) if is_done(folder)]


def is_current(folder: Path, artefact: Artefact) -> bool:
    """Whether today's code made it."""
    return (folder / SETTINGS).is_file() and read_json(folder / SETTINGS)["code"] == code_digest(
        artefact.module
    )


def is_edited(folder: Path) -> bool:
    return _contents(folder) != read_json(folder / DONE)["contents"]


def seconds_spent(folder: Path) -> float:
    return read_json(folder / DONE)["seconds"] if is_done(folder) else 0.0


@cache
def _identity(folder: Path, listens: bool) -> str:
    """A digest of what a maker can take from a folder.

    A data dir's audio counts only for a maker that `listens`. The rest see it through the features, so moving
    a corpus retrains nothing.
    """
    if not (folder / "wav.scp").is_file():
        return _contents(folder)
    if not listens:
        return content_digest(filter(Path.is_file, [folder / "text", folder / "utt2spk"]))
    audio = read_table(folder / "wav.scp").values()
    return _contents(folder) + stat_digest(folder / path for path in audio if not path.endswith("|"))


@contextmanager
def locked(stem: Path) -> Iterator[None]:
    """Keep other runs away from an artefact. The lock ends with its process, however that ends."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    lock = lock_of(stem)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.info(f"waiting for another run, which is making {stem.name}")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def making(stem: Path, artefact: Artefact, inputs: Mapping[str, Path]) -> Iterator[Path]:
    """Yield the folder to fill, which may hold an interrupted attempt, and mark it done afterwards."""
    earlier = _generations(stem)
    resuming = earlier and not is_done(earlier[-1]) and is_current(earlier[-1], artefact)
    folder = earlier[-1] if resuming else _generation(stem, len(earlier) + 1)
    folder.mkdir(exist_ok=True)
    for scratch in folder.glob(".*"):  # what a kill left half written
        scratch.unlink()
    attempt = {"started": time.time(), "earlier_seconds": _seconds_to_checkpoint(folder)}
    write_json(folder / ATTEMPT, attempt)
    record = {"artefact": artefact.name, "code": code_digest(artefact.module), "settings": artefact.settings}
    write_json(
        folder / SETTINGS, to_jsonable_python(record | {"inputs": {r: inputs[r].name for r in inputs}})
    )
    with log_to_file(folder / LOG):
        yield folder
    files = content_files(folder)
    for path in files:
        flush_to_disk(path)
    seconds = round(attempt["earlier_seconds"] + time.time() - attempt["started"], 2)
    write_json(
        folder / DONE, {"seconds": seconds, "contents": content_digest(files), "stat": stat_digest(files)}
    )
    (folder / ATTEMPT).unlink()
    (folder / CHECKPOINT).unlink(missing_ok=True)


def link(path: Path, target: Path) -> None:
    """Links are relative, so that a work folder can be moved."""
    if path.resolve() == target.resolve():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    scratch.symlink_to(os.path.relpath(target.resolve(), path.parent.resolve()))
    scratch.replace(path)


def is_ours(path: Path) -> bool:
    """Whether it is a link that `link` made to an artefact, as against something of the user's."""
    if path.name.startswith("."):  # another run's, about to be renamed
        return False
    return path.is_symlink() and (not path.exists() or path.resolve().parent.name in (".store", "dump"))


def links_under(folder: Path) -> Iterator[Path]:
    for parent, subfolders, files in os.walk(folder):  # which does not follow links
        yield from filter(Path.is_symlink, (Path(parent, name) for name in subfolders + files))


def all_folders(workdir: Path) -> list[Path]:
    """Finished or not. Whatever else a user keeps beside them is left out."""
    found = (*(workdir / home).glob("*") for home in (*_HOMES.values(), _USUAL_HOME))
    return sorted(path for path in found if _FOLDER_NAME.fullmatch(path.name) and not path.is_symlink())


def stem_of(folder: Path) -> Path:
    return folder.with_name(folder.name.rpartition("-")[0])


def lock_of(stem: Path) -> FileLock:
    return FileLock(stem.with_name(f".{stem.name}.lock"))


def _generation(stem: Path, number: int) -> Path:
    return stem.with_name(f"{stem.name}-{number}")


def _generations(stem: Path) -> list[Path]:
    numbers = [path.name.removeprefix(f"{stem.name}-") for path in stem.parent.glob(f"{stem.name}-*")]
    latest = max((int(number) for number in numbers if number.isdecimal()), default=0)
    return [_generation(stem, number) for number in range(1, latest + 1)]


def _contents(folder: Path) -> str:
    files = content_files(folder)
    if is_done(folder) and (done := read_json(folder / DONE))["stat"] == stat_digest(files):
        return done["contents"]
    return content_digest(files)


def _seconds_to_checkpoint(folder: Path) -> float:
    """The time spent on the work that an interrupted attempt has left us."""
    if not ((folder / ATTEMPT).exists() and (folder / CHECKPOINT).exists()):
        return 0.0
    attempt = read_json(folder / ATTEMPT)
    return attempt["earlier_seconds"] + max((folder / CHECKPOINT).stat().st_mtime - attempt["started"], 0)
