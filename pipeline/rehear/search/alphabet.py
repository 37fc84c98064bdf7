"""The symbols that trees are made of: phones, or else letters.

A unit stands for a run of symbols, so any way of cutting a word into pieces reaches the same node. Where
units spell, every word begins with the delimiter. A path of symbols is held as a string, one character for
each, which is quick to join and sort.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rehear.text.lexicon import without_stress
from rehear.text.units import BLANK, Units
from rehear.text.vocabulary import SPECIAL_WORDS, UNKNOWN

DELIMITER = 0


class UnitSymbols(NamedTuple):
    first: np.ndarray  # int32 [units + 1]: into `symbols`
    symbols: np.ndarray  # int32
    between_words: int  # the node after the delimiter, which is 1; or the root, if units do not spell


class Alphabet:
    def __init__(self, units: Units) -> None:
        self.spells = units.delimiter is not None
        runs = [
            () if unit == BLANK or name == SPECIAL_WORDS[UNKNOWN] else tuple(name) if self.spells else (name,)
            for unit, name in enumerate(units.names)
        ]
        self.names = list(dict.fromkeys([units.delimiter or "", *(name for run in runs for name in run)]))
        self._codes = {name: chr(symbol) for symbol, name in enumerate(self.names)}
        self.unit_symbols = UnitSymbols(
            np.cumsum([0, *map(len, runs)], dtype=np.int32),
            np.array([ord(self._codes[name]) for run in runs for name in run], np.int32),
            int(self.spells),
        )

    def path(self, names: Sequence[str]) -> str:
        """Empty if the units cannot express them all."""
        try:
            return "".join([self._codes[name] for name in names])
        except KeyError:
            return ""

    def sound_out(self, pronunciation: str) -> str:
        """The path of phones, or of words that sound like what is meant, as a user types either."""
        if not self.spells:
            return self.path(without_stress(pronunciation)) or self.path(
                without_stress(pronunciation.upper())
            )
        paths = list(map(self.spell, pronunciation.split()))
        return "".join(paths) if all(paths) else ""

    def spell(self, word: str) -> str:
        """The word's path, in the letter case that the units have."""
        letters = self.path(word) or self.path(word.upper()) or self.path(word.lower())
        return letters and chr(DELIMITER) + letters
