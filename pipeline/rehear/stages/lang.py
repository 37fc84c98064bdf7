"""Stage 3, the part that depends on the LM text: the n-gram and the lexicon."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rehear.config.schema import NgramConfig
from rehear.errors import UserError, first_few
from rehear.formats.files import write_json, write_lines
from rehear.g2p.pronouncer import Pronouncer
from rehear.ngram.building import build_ngram
from rehear.ngram.files import NGRAM_FILE, open_ngram
from rehear.ngram.mixing import relevance_weights
from rehear.ngram.model import NgramModel, save_ngram
from rehear.progress import log
from rehear.stages.job import Job
from rehear.stages.units import load_phones
from rehear.stages.vocabulary import load_corpora, load_vocabulary
from rehear.text.lexicon import (
    LEXICON_FILE,
    OWN_WORDS_FILE,
    Lexicon,
    import_dictionary,
    phone_set,
    save_lexicon,
)
from rehear.text.normalise import is_mark
from rehear.text.vocabulary import FIRST_WORD, Vocabulary

_KALDI_NON_SPEECH = {"SIL", "SPN", "NSN"}


def make_ngram(job: Job, settings: NgramConfig) -> None:
    """Text that stage 8 has sampled is one more corpus."""
    corpora, vocabulary, dev = _texts(job)
    if "samples" in job.inputs:
        corpora["<sampled>"] = load_corpora(job.inputs["samples"])["samples"]
    model, weights = build_ngram(corpora, vocabulary, dev, settings)
    save_ngram(job.folder / NGRAM_FILE, model)
    write_json(job.folder / "weights.json", weights)


def import_ngram(job: Job, path: Path) -> None:
    model = open_ngram(path, job.machine.jobs)
    vocabulary = model.vocabulary.normalised(job.normalisation)
    save_ngram(job.folder / NGRAM_FILE, NgramModel(model.trie, vocabulary, model.order))
    write_lines(job.folder / "words.txt", vocabulary.normal_words(job.normalisation))
    log.info(f"{len(model.trie.word) - 1:,} n-grams of {len(vocabulary):,} words")


def make_lexicon(job: Job, own: Sequence[Path]) -> None:
    words = load_vocabulary(job.inputs["vocabulary"]).words[FIRST_WORD:]
    words = [word for word in words if not is_mark(word)]
    write_json(job.folder / "normalisation.json", job.normalisation.model_dump())
    if "dictionary" not in job.inputs:
        if own:
            raise UserError(
                "text.lexicon needs a model with phones; give other spellings in a bias list instead"
            )
        save_lexicon(job.folder / LEXICON_FILE, {word: [tuple(word)] for word in words})
        return
    given: Lexicon = {}
    for path in own:
        given |= import_dictionary(path, job.normalisation, warn=True)
    phones = set(load_phones(job.inputs["dictionary"]).names)
    if strange := sorted(set(phone_set(given)) - phones - _KALDI_NON_SPEECH):
        raise UserError(
            f"{own[0]}: the recipe's dictionary has no phones {first_few(strange)}; use its phones"
        )
    given = {word: given[word] for word in given if phones.issuperset(phone_set({word: given[word]}))}
    lexicon = Pronouncer(job.inputs["dictionary"], given)([*words, *given])
    save_lexicon(job.folder / LEXICON_FILE, lexicon)
    if given:
        write_lines(job.folder / OWN_WORDS_FILE, given)
    if missing := [word for word in words if word not in lexicon]:
        log.info(f"the units cannot express {len(missing):,} word(s): {first_few(missing)}")


def weigh_corpora(job: Job) -> None:
    """For the neural LM's mix. It stands apart from the n-gram, so that a change there retrains nothing."""
    write_json(job.folder / "weights.json", relevance_weights(*_texts(job)))


def _texts(job: Job) -> tuple[dict[str, np.ndarray], Vocabulary, np.ndarray]:
    vocabulary, corpora = load_vocabulary(job.inputs["vocabulary"]), load_corpora(job.inputs["vocabulary"])
    return corpora, vocabulary, vocabulary.encode_corpus(job.transcripts("dev").values())
