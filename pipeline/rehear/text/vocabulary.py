"""Words and their ids. A corpus is one flat int32 array of ids, with END after every sentence."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import batched, count, islice
from pathlib import Path

import numpy as np

from rehear.config.schema import Normalisation
from rehear.formats.spill import blocks, spill
from rehear.text.normalise import normalise

UNKNOWN, START, END = 0, 1, 2
SPECIAL_WORDS = ("<unk>", "<s>", "</s>")
FIRST_WORD = len(SPECIAL_WORDS)
_LINE_BREAK = "\ud800"  # a lone surrogate, which no decoded text can hold


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        """`words` begins with SPECIAL_WORDS."""
        self.words = list(words)

    @classmethod
    def from_array(cls, array: np.ndarray) -> Vocabulary:
        return cls(array.tobytes().decode().split("\n"))

    def to_array(self) -> np.ndarray:
        """Bytes, to be stored among a model's arrays."""
        return np.frombuffer("\n".join(self.words).encode(), np.uint8)

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return dict(zip(self.words[FIRST_WORD:], count(FIRST_WORD)))

    @cached_property
    def _ids_in_any_case(self) -> dict[str, int]:
        """Of words that differ only in case, the likeliest."""
        return {word.upper(): number for word, number in reversed(self._ids.items())}

    def encode(self, sentence: str) -> list[int]:
        """A word that is not there as written is sought in another letter case."""
        ids = self._ids
        return [
            ids.get(word) or self._ids_in_any_case.get(word.upper(), UNKNOWN) for word in sentence.split()
        ]

    def best_reading(self, sentence: str, settings: Normalisation) -> str:
        """Normalised, unless more of it is known as written: the LM may come from elsewhere."""
        normal = normalise(sentence, settings)
        if normal == sentence or self.encode(normal).count(UNKNOWN) < self.encode(sentence).count(UNKNOWN):
            return normal
        return sentence

    def normalised(self, settings: Normalisation) -> Vocabulary:
        """The same ids, with each word respelt where that gives one word which no other id has."""
        words, taken = self.words.copy(), set(self.words)
        for number in range(FIRST_WORD, len(words)):
            normal = normalise(words[number], settings)
            if normal and " " not in normal and normal not in taken:
                words[number] = normal
                taken.add(normal)
        return Vocabulary(words)

    def normal_words(self, settings: Normalisation) -> list[str]:
        """The special words, and those that a normalised transcript can hold."""
        return [*SPECIAL_WORDS, *(word for word in self._ids if normalise(word, settings) == word)]

    def encode_corpus(self, sentences: Iterable[str]) -> np.ndarray:
        return np.array([word for sentence in sentences for word in (*self.encode(sentence), END)], np.int32)


def perplexity(log_probs: np.ndarray, corpus: np.ndarray) -> float:
    """Over known words and sentence ends, from each token's log probability."""
    return float(np.exp(-log_probs[corpus != UNKNOWN].mean()))


def build_vocabulary(
    corpora: Mapping[str, Iterable[str]], size: int | None = None, scratch: Path | None = None
) -> tuple[Vocabulary, dict[str, np.ndarray], int]:
    """The vocabulary, each corpus as ids, and how many distinct words were left out.

    Words are ranked by frequency in an even mix of the corpora, so that a large corpus cannot crowd out
    the words of a small one. Any prefix of the vocabulary is thus a good smaller one. The ids are kept on
    disk, in the folder `scratch`.
    """
    seen: dict[str, int] = defaultdict(count(FIRST_WORD).__next__)
    seen.update(dict.fromkeys(SPECIAL_WORDS, UNKNOWN) | {_LINE_BREAK: END})
    reserved = len(seen)

    def number_words(lines: Iterable[str]) -> Iterator[np.ndarray]:
        for chunk in batched(lines, 1000, strict=False):
            words = f" {_LINE_BREAK} ".join([*chunk, ""]).split()
            yield np.fromiter(map(seen.__getitem__, words), np.int32, len(words))

    tokens = {name: spill(number_words(lines), np.int32, scratch) for name, lines in corpora.items()}
    words = [*SPECIAL_WORDS, *islice(seen, reserved, None)]
    frequency = np.zeros(len(words))
    for ids in tokens.values():
        frequency += count_words(ids, len(words)) / max(len(ids), 1)
    frequency[:FIRST_WORD] = np.inf
    kept = np.argsort(-frequency, kind="stable")[: size and size + FIRST_WORD]
    new_id = np.full(len(words), UNKNOWN, np.int32)
    new_id[kept] = np.arange(len(kept))
    for ids in tokens.values():
        for block in blocks(len(ids)):
            ids[block] = new_id[ids[block]]
    return Vocabulary([words[old] for old in kept]), tokens, len(words) - len(kept)


def count_words(corpus: np.ndarray, size: int) -> np.ndarray:
    """How often each of the first `size` words occurs. Later ones count as <unk>."""
    counts = np.zeros(size, np.int64)
    for block in blocks(len(corpus)):
        counts += np.bincount(corpus[block], minlength=size)[:size]
    counts[UNKNOWN] += len(corpus) - counts.sum()
    return counts
