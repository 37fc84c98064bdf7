"""Stage 1: LM corpora, one normalised sentence a line, without the dev and test sentences."""

import multiprocessing
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path

from rehear.config.recipe import TRANSCRIPTS, local_reader
from rehear.config.schema import Normalisation
from rehear.errors import UserError
from rehear.formats.files import read_lines, read_text, write_lines
from rehear.progress import progress
from rehear.stages.job import Job
from rehear.text.corpora import normalise_sentences
from rehear.text.leaks import HeldOutText
from rehear.text.prose import split_sentences

_FEW_FILES = 4  # not worth starting processes for


def make_corpora(job: Job, corpora: Mapping[str, tuple[str, Sequence[Path]]]) -> None:
    texts = {role: job.transcripts(role).values() for role in job.inputs}
    transcripts = texts.pop("train", ())
    held_out = HeldOutText(sentence for sentences in texts.values() for sentence in sentences)
    write_lines(
        job.folder / f"{TRANSCRIPTS}.txt", held_out.keep_out_of(TRANSCRIPTS, filter(None, transcripts))
    )
    with ProcessPoolExecutor(job.machine.jobs, multiprocessing.get_context("spawn")) as pool:
        for name, (layout, paths) in corpora.items():
            if not paths:
                raise UserError(
                    f"no file matches the paths of the corpus '{name}'; check them, or run stage 0"
                )
            read = partial(_read_normalised, layout=layout, normalisation=job.normalisation)
            files = pool.map(read, paths) if len(paths) > _FEW_FILES else map(read, paths)
            lines = held_out.keep_out_of(name, chain.from_iterable(progress(files, name, len(paths))))
            write_lines(job.folder / f"{name}.txt", lines)


def _read_normalised(path: Path, layout: str, normalisation: Normalisation) -> list[str]:
    sentences: Iterable[str]
    if layout == "lines":
        sentences = read_lines(path)
    elif layout == "prose":
        sentences = split_sentences(read_text(path))
    else:
        sentences = local_reader(layout, "read_sentences")(path)
    return list(normalise_sentences(sentences, normalisation))
