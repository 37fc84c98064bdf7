"""Interpolated modified Kneser-Ney (Chen and Goodman 1998), as defined in Heafield et al. 2013."""

from collections.abc import Iterator, Sequence

import numpy as np

from rehear.kernels import kernel
from rehear.ngram.counting import Level, count_levels
from rehear.ngram.model import NgramModel, Trie
from rehear.progress import log
from rehear.text.vocabulary import START, Vocabulary

FIXED_DISCOUNTS = np.array([0.0, 0.5, 1.0, 1.5])  # for counts of 0, 1, 2, and 3 or more
_NEVER = 1e-37  # the probability of <s>, which is never predicted


def estimate(corpus: np.ndarray, vocabulary: Vocabulary, order: int) -> NgramModel:
    return estimate_each([corpus], vocabulary, order)[0]


def estimate_each(
    corpora: Sequence[np.ndarray], vocabulary: Vocabulary, order: int, prune: Sequence[int] = ()
) -> list[NgramModel]:
    """One model per corpus. They share one trie shape, which makes them cheap to interpolate.

    An n-gram of k words is dropped if the corpora together hold it at most `prune[k - 1]` times. The last
    of these thresholds serves for all longer n-grams.
    """
    levels, tries = count_levels(corpora, len(vocabulary), order), _Tries(len(corpora), len(vocabulary))
    level: Level | None = next(levels)
    for threshold in [*prune, *[max(prune, default=0)] * order][:order]:
        assert level
        longer = next(levels, None)
        tries.add(level, longer, threshold)
        level = longer
    return [NgramModel(trie, vocabulary, order) for trie in tries.finish()]


class _Tries:
    """They grow by one level at a time, and never hold a pruned n-gram. A list has an array per level."""

    def __init__(self, corpora: int, words: int) -> None:
        self._words, self._suffixes = [np.zeros(1, np.int32)], [np.zeros(1, np.int32)]
        self._fan_outs = [np.ones(1, np.int32)]  # the first child is node 1
        # Unigrams fall back on a uniform choice, less <s>.
        self._probabilities = [[np.full(1, 1 / (words - 1), np.float32)] for _ in range(corpora)]
        self._backoffs: list[list[np.ndarray]] = [[] for _ in range(corpora)]
        self._kept = np.ones(1, np.bool_)  # of the last level

    def add(self, level: Level, longer: Level | None, threshold: int) -> None:
        length = len(self._words)
        kept = level.count() > threshold if threshold else np.ones(len(level.suffix), np.bool_)
        suffix = level.suffix[kept] if threshold else level.suffix
        if not self._kept.all():
            suffix = self._kept.cumsum(dtype=np.int32)[suffix] - 1
        for corpus, probabilities in enumerate(self._probabilities):
            count = level.count(corpus)
            if longer:
                _adjust(count, longer.count(corpus), longer.suffix)
            if length == 1:
                count[START] = 0
            probabilities.append(probabilities[-1][suffix])
            discounts = _discounts(count, length)
            self._backoffs[corpus].append(
                _discount(level.fan_out, self._kept, kept, count, discounts, probabilities[-1])
            )
        self._fan_outs.append(_count_kept(level.fan_out, kept)[self._kept] if threshold else level.fan_out)
        self._suffixes.append(suffix + sum(map(len, self._words[:-1])))
        self._words.append(self._words[-1][suffix] if length > 1 else np.arange(len(kept), dtype=np.int32))
        self._kept = kept

    def finish(self) -> Iterator[Trie]:
        word, suffix, first_child = map(_join, (self._words, self._suffixes, self._fan_outs))
        first_child.cumsum(out=first_child)
        for parts in zip(self._probabilities, self._backoffs, strict=True):
            probability, backoff = map(_join, parts)
            probability[START + 1] = _NEVER
            yield Trie(word, suffix, np.log(probability, probability), first_child, np.log(backoff, backoff))


def _join(levels: list[np.ndarray]) -> np.ndarray:
    joined = np.concatenate(levels)
    levels.clear()  # or everything would be in memory twice
    return joined


@kernel
def _count_kept(fan_out: np.ndarray, kept: np.ndarray) -> np.ndarray:
    counts, node = np.zeros_like(fan_out), 0
    for parent, children in enumerate(fan_out):
        for _ in range(children):
            counts[parent] += kept[node]
            node += 1
    return counts


@kernel
def _adjust(count: np.ndarray, longer_count: np.ndarray, longer_suffix: np.ndarray) -> None:
    """Equation 1: an n-gram that has words in front of it counts how many different ones."""
    for node, suffix in enumerate(longer_suffix):
        if longer_count[node]:
            count[suffix] = min(count[suffix], 0) - 1  # negative, to tell it from a plain count
    np.abs(count, count)


def _discounts(count: np.ndarray, length: int) -> np.ndarray:
    """Equation 3, from how many n-grams occur once, twice, and so on."""
    times = np.array([np.count_nonzero(count == k) for k in range(1, 5)], float)
    if times[:3].all():
        k = np.arange(1, 4)
        discounts = k - (k + 1) * times[0] / (times[0] + 2 * times[1]) * times[1:] / times[:3]
        if (discounts > 0).all():
            return np.array([0, *discounts])
    log.debug(f"{length}-grams: too few or too repetitive to estimate discounts, so they are fixed")
    return FIXED_DISCOUNTS


@kernel
def _discount(
    fan_out: np.ndarray,
    parent_kept: np.ndarray,
    kept: np.ndarray,
    count: np.ndarray,
    discounts: np.ndarray,
    probability: np.ndarray,
) -> np.ndarray:
    """Sections 3.3 and 3.4: what is taken off a context's counts goes to the shorter context.

    A pruned n-gram gives up its whole count. `probability` comes in as that of each kept n-gram's suffix, and
    leaves as its own. Returns the kept contexts' back-offs.
    """
    backoff, context, place, stop = np.empty(np.count_nonzero(parent_kept), np.float32), 0, 0, 0
    for parent, children in enumerate(fan_out):
        start, stop = stop, stop + children
        if not parent_kept[parent]:
            continue
        total, taken = 0, 0.0
        for node in range(start, stop):
            total += count[node]
            taken += discounts[min(count[node], 3)] if kept[node] else count[node]
        backoff[context] = taken / total if total else 1.0
        for node in range(start, stop):
            if kept[node]:
                own = (count[node] - discounts[min(count[node], 3)]) / total if count[node] else 0.0
                probability[place] = own + backoff[context] * probability[place]
                place += 1
        context += 1
    return backoff
