"""Shares <unk>'s probability among all unknown words, by how much each looks like a word."""

import math
from collections.abc import Sequence

import numpy as np

from rehear.ngram.kneser_ney import estimate
from rehear.ngram.model import score_corpus
from rehear.text.vocabulary import END, FIRST_WORD, SPECIAL_WORDS, UNKNOWN, Vocabulary

_ORDER = 4
_EXAMPLES = 50_000  # the rarest words, which unknown ones resemble most
_LEAST_UNKNOWN_SHARE = 0.005
_RAREST = math.log(1e-8)  # some files list words with no probability at all


class Spelling:
    """An n-gram over the letters of a vocabulary's words. It ignores case."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        examples = vocabulary.words[FIRST_WORD:][-_EXAMPLES:] or [""]
        self._alphabet = np.unique(_code_points(examples))  # so the newline comes first, to stand for END
        letters = Vocabulary([*SPECIAL_WORDS, *map(chr, self._alphabet[1:])])
        self.trie = estimate(self.encode(examples), letters, _ORDER).trie

    def encode(self, words: Sequence[str]) -> np.ndarray:
        """A corpus in which each word is a sentence of letters."""
        points = _code_points(words)
        places = np.minimum(np.searchsorted(self._alphabet, points), len(self._alphabet) - 1)
        return np.where(self._alphabet[places] == points, END + places, UNKNOWN).astype(np.int32)

    def score(self, words: Sequence[str]) -> np.ndarray:
        """Each word's log probability."""
        corpus = self.encode(words)
        return np.diff(score_corpus(self.trie, corpus).cumsum()[corpus == END], prepend=0)


def unknown_correction(log_unigram: np.ndarray) -> float:
    """To add to <unk>'s score. A model that saw no <unk> gives it the chance of one unseen word, not all."""
    return max(math.log(_LEAST_UNKNOWN_SHARE) - float(log_unigram[UNKNOWN]), 0.0)


def unseen_offset(log_unigram: np.ndarray) -> float:
    """To add to <unk>'s score for a word that a user lists, so that it counts as the rarest known word."""
    return float(max(log_unigram[END:].min(), _RAREST) - log_unigram[UNKNOWN])


def _code_points(words: Sequence[str]) -> np.ndarray:
    points = np.frombuffer("\n".join([*words, ""]).upper().encode("utf-32-le"), np.int32)
    return points[points >= ord("\n")]
