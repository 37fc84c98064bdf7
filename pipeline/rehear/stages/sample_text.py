"""Stage 8: text drawn from the neural LM, for the first pass's n-gram to learn from."""

import numpy as np

from rehear.nlm.engine import Engine
from rehear.nlm.quantise import load_quantised
from rehear.nlm.sampling import sample_corpus
from rehear.progress import log, progress
from rehear.stages.job import Job
from rehear.stages.vocabulary import check_vocabulary
from rehear.threads import threaded_map

_PART = 250_000  # words; each part has its own seed, so the number of jobs changes nothing


def sample_text(job: Job, words: int) -> None:
    engine = Engine(*load_quantised(job.inputs["nlm"], "int8"))
    check_vocabulary(job.inputs["vocabulary"], engine.vocabulary)
    starts = range(0, words, _PART)
    parts = threaded_map(
        lambda start: sample_corpus(engine, min(_PART, words - start), start), starts, job.machine.jobs
    )
    corpus = np.concatenate(list(progress(parts, "sampling", len(starts))))
    np.save(job.folder / "samples.npy", corpus)
    log.info(f"{len(corpus):,} words")
