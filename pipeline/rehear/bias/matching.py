"""Finds listed phrases in a text."""

from collections.abc import Iterable, Iterator, Sequence


class Matcher:
    def __init__(self, phrases: Iterable[str]) -> None:
        self._places = {tuple(phrase.split()): place for place, phrase in enumerate(phrases)}
        self._lengths = sorted({len(words) for words in self._places}, reverse=True)
        self._first_words = {words[0] for words in self._places}

    def find(self, words: Sequence[str]) -> Iterator[tuple[int, int, int]]:
        """Each match's start, stop and place in the list. Of two that overlap, the earlier wins."""
        free = 0
        for start, word in enumerate(words):
            if start >= free and word in self._first_words:
                for length in self._lengths:
                    if (found := tuple(words[start : start + length])) in self._places:
                        free = start + len(found)
                        yield start, free, self._places[found]
                        break
