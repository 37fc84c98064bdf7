"""Counts n-grams straight into the trie's order, one length after another, with no comparison sort.

Given the text's positions sorted by the k words that start there, one stable counting sort by the word in
front gives them sorted by k + 1 words. Equal n-grams are then neighbours, and each one's suffix is known.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rehear.kernels import kernel
from rehear.text.vocabulary import END, START


@dataclass(frozen=True)
class Level:
    """The n-grams of one length in all corpora together, numbered from 0 in the order of `Trie`."""

    suffix: np.ndarray  # int32 [n-grams]: into the level before
    fan_out: np.ndarray  # int32 [the level before]: how many of these continue each of those
    ngram_at: np.ndarray  # int32 [positions]: -1 where one would cross a sentence's end
    bounds: np.ndarray  # the positions between corpora

    def count(self, corpus: int | None = None) -> np.ndarray:
        """How often each occurs, in one corpus or in all."""
        part = slice(None) if corpus is None else slice(*self.bounds[corpus : corpus + 2])
        return _tally(self.ngram_at[part], len(self.suffix))


def count_levels(corpora: Sequence[np.ndarray], words: int, order: int) -> Iterator[Level]:
    """Each array here is as large as the text, so none is held for longer than it is needed."""
    bounds = np.cumsum([0, *(len(ids) + np.count_nonzero(ids == END) for ids in corpora)])
    text = np.empty(bounds[-1], np.int32)
    for ids, start in zip(corpora, bounds, strict=False):
        _add_starts(ids, text[start:])
    level = Level(np.zeros(words, np.int32), np.array([words], np.int32), text, bounds)
    positions = _sort_by_word(text, _slots(_tally(text, words)))
    for _ in range(order - 1):
        yield level
        positions = _sort_by_word_before(text, positions, _slots(_words_before(text, level.ngram_at, words)))
        suffix, fan_out, ngram_at = _number(positions, level.ngram_at, len(level.suffix))
        level = Level(suffix, fan_out, ngram_at, bounds)
    del text, positions
    yield level


def _slots(counts: np.ndarray) -> np.ndarray:
    return np.append(0, counts.cumsum(dtype=np.int64))


@kernel
def _add_starts(ids: np.ndarray, text: np.ndarray) -> None:
    at, last = 0, END
    for word in ids:
        if last == END:
            text[at], at = START, at + 1
        text[at], at, last = word, at + 1, word


@kernel
def _tally(ids: np.ndarray, size: int) -> np.ndarray:
    counts = np.zeros(size, np.int32)
    for each in ids:
        if each >= 0:
            counts[each] += 1
    return counts


@kernel
def _sort_by_word(text: np.ndarray, slot: np.ndarray) -> np.ndarray:
    positions = np.empty(len(text), np.int32)
    for position, word in enumerate(text):
        positions[slot[word]] = position
        slot[word] += 1
    return positions


@kernel
def _words_before(text: np.ndarray, ngram_at: np.ndarray, words: int) -> np.ndarray:
    counts = np.zeros(words, np.int32)
    for position in range(1, len(text)):
        if ngram_at[position] >= 0 and text[position] != START:
            counts[text[position - 1]] += 1
    return counts


@kernel
def _sort_by_word_before(text: np.ndarray, positions: np.ndarray, slot: np.ndarray) -> np.ndarray:
    longer = np.empty(slot[-1], np.int32)
    for position in positions:
        if text[position] != START:
            word = text[position - 1]
            longer[slot[word]] = position - 1
            slot[word] += 1
    return longer


@kernel
def _number(
    positions: np.ndarray, shorter_at: np.ndarray, shorter: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The arrays of a `Level`, from its sorted positions."""
    ngram_at = np.full(len(shorter_at), -1, np.int32)
    suffix, fan_out = np.empty(len(positions), np.int32), np.zeros(shorter, np.int32)
    found, last_head, last_tail = 0, -1, -1
    for position in positions:
        head, tail = shorter_at[position], shorter_at[position + 1]
        if head != last_head or tail != last_tail:
            suffix[found] = tail
            fan_out[head] += 1
            found, last_head, last_tail = found + 1, head, tail
        ngram_at[position] = found - 1
    return suffix[:found], fan_out, ngram_at
