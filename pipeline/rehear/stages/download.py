"""Stage 0: fetch and verify the files that the experiment reads, unless --corpus holds them."""

import csv
import shutil
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

lazy import pooch  # slow to import, and every plan passes through this module
lazy import requests

from rehear.errors import UserError, first_few
from rehear.formats.files import read_lines
from rehear.progress import log
from rehear.stages import store
from rehear.stages.experiment import Experiment
from rehear.stages.fingerprints import find_files


@dataclass(frozen=True)
class Download:
    path: str  # where it goes; for an archive, the folder to take from it
    checksum: str  # such as sha256:...
    url: str


def missing_downloads(experiment: Experiment) -> list[Download]:
    """What there is to fetch. Where nothing can be fetched, missing input is an error."""
    corpus, needed = experiment.corpus, _needed_paths(experiment)
    listed = [] if experiment.options.corpus else _read_list(experiment)
    for pattern in needed:
        if not _is_present(corpus, pattern) and not any(fnmatch(entry.path, pattern) for entry in listed):
            raise UserError(
                f"{corpus / pattern}: not found; check --corpus, and the paths in the recipe and config"
            )
    return [
        entry
        for entry in listed
        if any(fnmatch(entry.path, pattern) for pattern in needed) and not _is_present(corpus, entry.path)
    ]


def take_corpus(experiment: Experiment) -> None:
    """Let downloads/ point to --corpus, so that later runs need not repeat the flag."""
    downloads = experiment.downloads
    is_free = downloads.is_symlink() or not downloads.exists()
    if experiment.options.corpus and experiment.recipe.downloads and is_free:
        downloads.parent.mkdir(parents=True, exist_ok=True)
        downloads.unlink(missing_ok=True)
        downloads.symlink_to(experiment.corpus)


def download(experiment: Experiment) -> None:
    take_corpus(experiment)
    if not missing_downloads(experiment):
        log.info("stage 0 (download): skipped, the corpus is here")
        return
    with store.locked(experiment.corpus / "download"):
        missing = missing_downloads(experiment)
        log.info(f"stage 0 (download): fetching {first_few([entry.path for entry in missing])}")
        for number, entry in enumerate(missing, 1):
            log.info(f"[{number}/{len(missing)}] {entry.url}")
            if entry.url.endswith((".tar.gz", ".tgz")):
                archive = _fetch(entry, experiment.corpus / f"{entry.path}.tar.gz")
                _unpack(archive, entry.path, experiment.corpus)
                archive.unlink()
            else:
                _fetch(entry, experiment.corpus / entry.path)


def _needed_paths(experiment: Experiment) -> list[str]:
    recipe = experiment.recipe
    paths = [recipe.speech[name].path for name in recipe.sets]
    paths += [*source.paths for source in experiment.text_sources.values()]
    return (
        [*paths, recipe.dictionary]
        if experiment.has_phones and not experiment.config.model and recipe.dictionary
        else paths
    )


def _is_present(corpus: Path, pattern: str) -> bool:
    return (corpus / pattern).exists() or bool(find_files(corpus, pattern))


def _read_list(experiment: Experiment) -> list[Download]:
    if not experiment.recipe.downloads:
        return []
    path = experiment.recipe_folder / experiment.recipe.downloads
    rows = list(csv.reader(read_lines(path), delimiter="\t"))[1:]
    for row in rows:
        if len(row) != 3 or Path(row[0]).is_absolute() or ".." in Path(row[0]).parts:
            raise UserError(f"{path}: '{row[0]}' should be a path inside downloads/, a checksum and a URL")
    return [Download(*row) for row in rows]


def _fetch(entry: Download, path: Path) -> Path:
    pooch.get_logger().setLevel("ERROR")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        pooch.retrieve(entry.url, entry.checksum, path.name, path.parent, progressbar=sys.stderr.isatty())
    except requests.RequestException as error:
        answer = error.response
        cause = "no connection" if answer is None else f"the server answered {answer.status_code}"
        raise UserError(
            f"cannot download {entry.url}: {cause}. If you are offline, pass --corpus with a folder that "
            f"holds {entry.path}; otherwise run again, and finished files are kept"
        ) from None
    except ValueError:
        raise UserError(f"{entry.url}: the download does not match its checksum, and was discarded") from None
    return path


def _unpack(archive: Path, member: str, corpus: Path) -> None:
    """Move `member` into place only once it is whole."""
    with tempfile.TemporaryDirectory(dir=corpus, prefix=".unpacking") as scratch:
        try:
            shutil.unpack_archive(archive, scratch, filter="data")  # refuses paths that leave the folder
        except (tarfile.TarError, shutil.ReadError) as error:
            raise UserError(f"{archive}: cannot be unpacked ({error})") from None
        if not Path(scratch, member).exists():
            raise UserError(f"{archive}: it does not hold {member}")
        Path(scratch, member).rename(corpus / member)
