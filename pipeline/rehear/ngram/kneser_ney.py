"""Interpolated modified Kneser-Ney (Chen and Goodman 1998), as defined in Heafield et al. 2013."""

from collections.abc import Sequence

import numpy as np

from rehear.kernels import kernel
from rehear.ngram.counting import Counts, count_ngrams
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
    counts = count_ngrams(corpora, len(vocabulary), order)
    kept = np.ones(len(counts.word), np.bool_)
    for index, level in enumerate(counts.levels[1:] if prune else (), 1):
        kept[level] = sum(each[level] for each in counts.by_corpus) > prune[min(index, len(prune) - 1)]
    tries = (_smooth(counts, counts.by_corpus.pop(0), kept) for _ in corpora)
    return [NgramModel(trie if kept.all() else _keep_only(trie, kept), vocabulary, order) for trie in tries]


def _keep_only(trie: Trie, kept: np.ndarray) -> Trie:
    new_node = np.append(np.int32(0), kept.cumsum(dtype=np.int32))
    contexts = kept[: len(trie.backoff)]
    first_child = new_node[trie.first_child[np.append(contexts, True)]]
    return Trie(
        trie.word[kept], new_node[trie.suffix[kept]], trie.log_prob[kept], first_child, trie.backoff[contexts]
    )


def _smooth(counts: Counts, count: np.ndarray, kept: np.ndarray) -> Trie:
    _adjust(count, counts.suffix, counts.levels[0].stop)
    count[START + 1] = 0
    probability = np.empty(len(count), np.float32)
    probability[0] = 1 / (counts.levels[0].stop - 2)  # unigrams fall back on a uniform choice, less <s>
    backoff = np.empty(len(counts.first_child) - 1, np.float32)
    for length, (parents, level) in enumerate(
        zip([slice(0, 1), *counts.levels], counts.levels, strict=False)
    ):
        discounts = _discounts(count[level], length + 1)
        _discount_level(
            parents.start,
            parents.stop,
            counts.first_child,
            counts.suffix,
            count,
            kept,
            discounts,
            probability,
            backoff,
        )
    probability[START + 1] = _NEVER
    return Trie(
        counts.word,
        counts.suffix,
        np.log(probability, probability),
        counts.first_child,
        np.log(backoff, backoff),
    )


@kernel
def _adjust(count: np.ndarray, suffix: np.ndarray, first_bigram: int) -> None:
    """Equation 1: an n-gram that has words in front of it counts how many different ones."""
    continuations = np.zeros(len(count), np.int32)
    for node in range(first_bigram, len(count)):
        if count[node]:
            continuations[suffix[node]] += 1
    for node in range(len(count)):
        if continuations[node]:
            count[node] = continuations[node]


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
def _discount_level(
    first_parent: int,
    stop_parent: int,
    first_child: np.ndarray,
    suffix: np.ndarray,
    count: np.ndarray,
    kept: np.ndarray,
    discounts: np.ndarray,
    probability: np.ndarray,
    backoff: np.ndarray,
) -> None:
    """Sections 3.3 and 3.4: what is taken off a context's counts goes to the shorter context.

    A pruned n-gram gives up its whole count.
    """
    for parent in range(first_parent, stop_parent):
        total, taken = 0, 0.0
        for node in range(first_child[parent], first_child[parent + 1]):
            total += count[node]
            taken += discounts[min(count[node], 3)] if kept[node] else count[node]
        backoff[parent] = taken / total if total else 1.0
        for node in range(first_child[parent], first_child[parent + 1]):
            own = (count[node] - discounts[min(count[node], 3)]) / total if count[node] else 0.0
            probability[node] = own + backoff[parent] * probability[suffix[node]]
