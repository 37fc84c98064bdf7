"""Artefact folders that no experiment links to."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from filelock import Timeout

from rehear.errors import UserError
from rehear.formats.contents import CHECKPOINT, DONE
from rehear.progress import log
from rehear.stages import store


def unused_folders(workdir: Path) -> Iterator[Path]:
    """No run can work in one while the caller has it. What cannot be made again is never among them."""
    if not (folders := store.all_folders(workdir)):
        raise UserError(f"{workdir}: no stage has left a folder here; give the work folder with --workdir")
    targets = [link.resolve() for name in ("exp", "data") for link in store.links_under(workdir / name)]
    linked = {each for target in targets for each in (target, target.parent)}
    for folder in (each for each in folders if each.resolve() not in linked):
        try:
            with store.lock_of(store.stem_of(folder)).acquire(blocking=False):
                if store.is_done(folder) and store.is_edited(folder):
                    log.info(f"{folder}: kept, since it has been edited")
                elif not store.is_done(folder) and (folder / CHECKPOINT).exists():
                    log.info(f"{folder}: kept, since its training can be resumed")
                else:
                    yield folder
        except Timeout:
            log.info(f"{folder}: kept, since a run is working on it")


def size_of(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.iterdir())


def remove_folder(folder: Path) -> None:
    (folder / DONE).unlink(missing_ok=True)  # first, so that a half-removed folder is not taken as done
    shutil.rmtree(folder)
