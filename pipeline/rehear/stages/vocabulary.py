"""Stage 3: the vocabulary, and every corpus as its ids, for both LMs to read."""

from pathlib import Path

import numpy as np

from rehear.errors import UserError
from rehear.formats.files import numbered_lines, read_lines, write_lines
from rehear.progress import log
from rehear.stages.job import Job
from rehear.text.vocabulary import FIRST_WORD, Vocabulary, build_vocabulary


def make_vocabulary(job: Job, size: int) -> None:
    paths = sorted(job.inputs["text"].glob("*.txt"))
    corpora = {path.stem: (line for _, line in numbered_lines(path)) for path in paths}
    vocabulary, tokens, left_out = build_vocabulary(corpora, size, job.folder)
    if len(vocabulary) == FIRST_WORD:
        raise UserError(f"{job.inputs['text']}: there is no text to learn a language model from")
    write_lines(job.folder / "words.txt", vocabulary.words)
    for name, ids in tokens.items():
        if len(ids):
            np.save(job.folder / f"{name}.npy", ids)
    log.info(f"{len(vocabulary) - FIRST_WORD:,} words; {left_out:,} rarer ones become <unk>")


def load_vocabulary(folder: Path) -> Vocabulary:
    return Vocabulary(read_lines(folder / "words.txt"))


def check_vocabulary(folder: Path, of_neural_lm: Vocabulary) -> None:
    if load_vocabulary(folder).words[: len(of_neural_lm)] != of_neural_lm.words:
        raise UserError(
            "the vocabulary has changed since the neural LM was trained; run stage 6 first (--stage 6)"
        )


def load_corpora(folder: Path) -> dict[str, np.ndarray]:
    return {path.stem: np.asarray(np.load(path, mmap_mode="r")) for path in sorted(folder.glob("*.npy"))}
