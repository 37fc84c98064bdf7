"""Both kinds of LM, as the second pass and `rehear perplexity` use them."""

from pathlib import Path
from typing import Protocol

import numpy as np

from rehear.formats.arrays import stored_kind
from rehear.ngram.files import open_ngram
from rehear.ngram.model import NgramModel, score_corpus
from rehear.nlm.traits import KIND, MODEL_FILE
from rehear.text.vocabulary import END, Vocabulary
from rehear.threads import threaded_map
lazy from rehear.nlm.engine import Engine  # an n-gram's perplexity need not wait for this
lazy from rehear.nlm.quantise import load_quantised

_SENTENCES_AT_ONCE = 64


class LanguageModel(Protocol):
    name: str  # of its score
    vocabulary: Vocabulary
    log_unigram: np.ndarray

    def log_probs(self, corpus: np.ndarray) -> np.ndarray:
        """Of each token, normalised."""

    def scores(self, corpus: np.ndarray) -> np.ndarray:
        """The same, or near enough, for the hypotheses of one list."""


class Ngram:
    name = "second_ngram"

    def __init__(self, model: NgramModel) -> None:
        self.model, self.vocabulary, self.log_unigram = model, model.vocabulary, model.log_unigram

    def log_probs(self, corpus: np.ndarray) -> np.ndarray:
        return score_corpus(self.model.trie, corpus)

    scores = log_probs


class Neural:
    def __init__(self, path: Path, precision: str = "int8", softmax: bool = False, jobs: int = 1) -> None:
        self._engine, self._jobs = Engine(*load_quantised(path, precision)), jobs
        self._softmax = softmax or self._engine.traits.loss == "softmax"
        self.vocabulary, self.log_unigram = self._engine.vocabulary, self._engine.log_unigram
        self.name = "nlm_backward" if self._engine.traits.backward else "nlm"

    def log_probs(self, corpus: np.ndarray) -> np.ndarray:
        batches = np.split(
            corpus, np.flatnonzero(corpus == END)[_SENTENCES_AT_ONCE:-1:_SENTENCES_AT_ONCE] + 1
        )
        return np.concatenate(
            [*threaded_map(lambda batch: self._engine.score(batch, True), batches, self._jobs)]
        )

    def scores(self, corpus: np.ndarray) -> np.ndarray:
        return self._engine.score(corpus, self._softmax)


def open_language_model(path: Path, jobs: int = 1, precision: str = "int8") -> LanguageModel:
    """ARPA, one of our files, or a folder that holds one."""
    if path.is_dir() and any((path / name).is_file() for name in (MODEL_FILE, f"{precision}.safetensors")):
        return Neural(path, precision, jobs=jobs)
    if path.is_file() and stored_kind(path) == KIND:
        return Neural(path, jobs=jobs)
    return Ngram(open_ngram(path, jobs))
