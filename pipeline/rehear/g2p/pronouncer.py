"""Pronunciations of any word: from a dictionary where it has them, and else guessed."""

from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from pathlib import Path

from rehear.g2p.model import Guesser
from rehear.ngram.model import load_ngram
from rehear.text.lexicon import Lexicon, Pronunciation, load_lexicon

DICTIONARY_FILE, G2P_FILE = "dictionary.txt", "g2p.ngram"
_REMEMBERED = 200_000


class Pronouncer:
    def __init__(self, folder: Path, known: Lexicon | None = None) -> None:
        """The folder is read only once a word is not among the `known`."""
        self._folder, self._known = folder, known or {}

    def __call__(self, words: Iterable[str]) -> Lexicon:
        """Words with no guess are left out."""
        found = {
            word: self._known.get(word) or self._dictionary.get(word) or self._guess(word) for word in words
        }
        return {word: variants for word, variants in found.items() if variants}

    @cached_property
    def _dictionary(self) -> Lexicon:
        return load_lexicon(self._folder / DICTIONARY_FILE)

    @cached_property
    def _guess(self) -> Callable[[str], list[Pronunciation]]:
        return lru_cache(_REMEMBERED)(Guesser(load_ngram(self._folder / G2P_FILE)).guess)
