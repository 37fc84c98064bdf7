"""Stage 1: LM corpora, one normalised sentence a line, without the dev and test sentences."""

import multiprocessing
import os
import signal
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from pathlib import Path
from threading import Thread

from rehear.config.recipe import TRANSCRIPTS, local_reader
from rehear.config.schema import Normalisation
from rehear.errors import UserError
from rehear.formats.files import numbered_lines, read_text, write_lines
from rehear.progress import progress
from rehear.stages.job import Job
from rehear.text.corpora import normalise_sentences
from rehear.text.leaks import HeldOutText
from rehear.text.prose import split_sentences
from rehear.threads import threaded_map

_FEW_FILES = 4  # not worth starting processes for
_LARGE_FILE = 20_000_000  # bytes; a process would have to hold all of it


def make_corpora(job: Job, corpora: Mapping[str, tuple[str, Sequence[Path]]]) -> None:
    texts = {role: job.transcripts(role).values() for role in job.inputs}
    transcripts = texts.pop("train", ())
    held_out = HeldOutText(*sentences for sentences in texts.values())
    write_lines(
        job.folder / f"{TRANSCRIPTS}.txt", held_out.keep_out_of(TRANSCRIPTS, filter(None, transcripts))
    )
    for name, (layout, paths) in corpora.items():
        if not paths:
            raise UserError(f"no file matches the paths of the corpus '{name}'; check them, or run stage 0")
        files = progress(_read_files(paths, layout, job), name, len(paths))
        write_lines(job.folder / f"{name}.txt", held_out.keep_out_of(name, chain.from_iterable(files)))


def _read_files(paths: Sequence[Path], layout: str, job: Job) -> Iterator[Iterable[str]]:
    with ProcessPoolExecutor(job.machine.jobs, multiprocessing.get_context("spawn"), _serve_parent) as pool:

        def read(path: Path) -> Iterable[str]:
            if len(paths) <= _FEW_FILES or path.stat().st_size > _LARGE_FILE:
                return _read_normalised(path, layout, job.normalisation)
            return pool.submit(_read_whole, path, layout, job.normalisation).result()

        yield from threaded_map(read, paths, job.machine.jobs)


def _serve_parent() -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive one that is killed."""

    def leave() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=leave, daemon=True).start()


def _read_whole(path: Path, layout: str, normalisation: Normalisation) -> list[str]:
    return list(_read_normalised(path, layout, normalisation))


def _read_normalised(path: Path, layout: str, normalisation: Normalisation) -> Iterator[str]:
    sentences: Iterable[str]
    if layout == "lines":
        sentences = (line for _, line in numbered_lines(path))
    elif layout == "prose":
        sentences = split_sentences(read_text(path))
    else:
        sentences = local_reader(layout, "read_sentences")(path)
    yield from normalise_sentences(sentences, normalisation)
