"""Sentences drawn from several corpora, each by its weight."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain, count

import numpy as np

from rehear.formats.spill import blocks, spill
from rehear.text.vocabulary import END, START, UNKNOWN, count_words

PADDING = -1
LONGEST_SENTENCE = 128  # training reads no further into a line


class Corpus:
    """Nothing here is held in memory, so the text may be of any size."""

    def __init__(self, tokens: np.ndarray) -> None:
        self.tokens = tokens
        ends = (np.flatnonzero(tokens[block] == END) + block.start + 1 for block in blocks(len(tokens)))
        self.starts = spill(chain([np.zeros(1)], ends), np.int64)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: int) -> np.ndarray:
        """A sentence, with its END."""
        return self.tokens[self.starts[index] : self.starts[index + 1]]


class Mix:
    """Each corpus is read in a random order, all of it before any of it is repeated."""

    def __init__(self, corpora: Mapping[str, Corpus], weights: Mapping[str, float], seed: int) -> None:
        self.corpora, self._seed = corpora, seed
        self.weights = {name: weights[name] / sum(weights.values()) for name in corpora if weights.get(name)}

    def sentences_in(self, words: float) -> float:
        corpora = self.corpora
        return words / sum(
            weight * len(corpora[name].tokens) / len(corpora[name]) for name, weight in self.weights.items()
        )

    def unigram(self, size: int) -> np.ndarray:
        """How often each of the first `size` words is drawn, smoothed so that none is impossible."""
        frequency = np.zeros(size)
        for name, weight in self.weights.items():
            corpus = self.corpora[name]
            frequency += weight * (count_words(corpus.tokens, size) + 0.01) / len(corpus)
        return frequency / frequency.sum()

    def batches(self, epoch: int, words: int, count: int) -> list[list[np.ndarray]]:
        """`count` batches of about `words` words in all, each of sentences of similar length."""
        sentences = []
        for number, (name, weight) in enumerate(self.weights.items()):
            corpus = self.corpora[name]
            share = int(np.ceil(weight * max(self.sentences_in(words), count)))
            readings, places = np.divmod(np.arange(epoch * share, (epoch + 1) * share), len(corpus))
            for reading in np.unique(readings):
                random = np.random.default_rng([self._seed, number, reading])
                chosen = _shuffle(places[readings == reading], len(corpus), random)
                sentences += [corpus[index][:LONGEST_SENTENCE] for index in chosen]
        random = np.random.default_rng([self._seed, epoch])
        lengths = np.array([len(sentence) for sentence in sentences])
        order = np.argsort(lengths + random.random(len(lengths)))
        ends = np.cumsum(lengths[order])
        cuts = np.searchsorted(ends, np.linspace(0, ends[-1], count + 1)[1:-1])
        groups = [group for group in np.split(order, cuts) if len(group)]
        return [
            [sentences[index] for index in groups[place % len(groups)]] for place in random.permutation(count)
        ]


def _shuffle(places: np.ndarray, size: int, random: np.random.Generator) -> np.ndarray:
    """Part of a permutation that needs no memory: steps of about the golden ratio visit all parts evenly."""
    stride = next(each for each in count(round(size * 0.618034)) if math.gcd(each, size) == 1)
    return (random.integers(size) + places * stride) % size


def cap_weights(
    weights: Mapping[str, float], sizes: Mapping[str, int], draws: float, repeats: float
) -> dict[str, float]:
    """Weights under which `draws` sentences read no corpus more than `repeats` times, where that can be."""
    repeats = max(repeats, draws / sum(sizes.values()))
    capped: dict[str, float] = {}
    left = dict(weights)
    # Corpora are taken in the order in which they would run out; what one cannot take goes to the rest.
    for name in sorted(weights, key=lambda name: -weights[name] / sizes[name]):
        share = (1 - sum(capped.values())) * left[name] / (sum(left.values()) or 1)
        capped[name] = min(share, repeats * sizes[name] / draws)
        del left[name]
    return {name: capped[name] for name in weights}


def pad(
    sentences: Sequence[np.ndarray], vocabulary_size: int, backward: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The words read and the words to predict, both [T, B]. Ids past the vocabulary become <unk>."""
    targets = np.full((max(map(len, sentences)), len(sentences)), PADDING, np.int64)
    for column, sentence in enumerate(sentences):
        targets[: len(sentence), column] = sentence
        if backward:
            words = len(sentence) - (sentence[-1] == END)
            targets[:words, column] = sentence[:words][::-1]
    targets[targets >= vocabulary_size] = UNKNOWN
    inputs = np.concatenate([np.full_like(targets[:1], START), np.maximum(targets[:-1], UNKNOWN)])
    return inputs, targets
