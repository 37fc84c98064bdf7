"""The symbols that trees are made of: phones, or else letters.

A unit stands for a run of symbols, so any way of cutting a word into pieces reaches the same node. Where
units spell, every word begins with the delimiter. A path of symbols is held as a string, one character for
each, which is quick to join and sort.
"""

from collections.abc import Sequence
from itertools import accumulate, islice, pairwise, product
from typing import NamedTuple

import numpy as np

from rehear.text.lexicon import without_stress
from rehear.text.units import BLANK, Units
from rehear.text.vocabulary import SPECIAL_WORDS, UNKNOWN

DELIMITER = 0
_SHIFTS, _MOST_WAYS = (0, -1, 1, -2, 2), 125  # enough for each shift of the cuts between four words


class UnitSymbols(NamedTuple):
    first: np.ndarray  # int32 [units + 1]: into `symbols`
    symbols: np.ndarray  # int32
    between_words: int  # the node after the delimiter, which is 1; or the root, if units do not spell


class Alphabet:
    def __init__(self, units: Units) -> None:
        self.spells, self._units = units.delimiter is not None, units
        runs = [
            () if unit == BLANK or name == SPECIAL_WORDS[UNKNOWN] else tuple(name) if self.spells else (name,)
            for unit, name in enumerate(units.names)
        ]
        self.names = list(dict.fromkeys([units.delimiter or "", *(*run for run in runs)]))
        self._codes = {name: chr(symbol) for symbol, name in enumerate(self.names)}
        self.unit_symbols = UnitSymbols(
            np.cumsum([0, *map(len, runs)], dtype=np.int32),
            np.array([ord(self._codes[name]) for run in runs for name in run], np.int32),
            int(self.spells),
        )

    def path(self, names: Sequence[str]) -> str:
        """Of one word's phones or letters. Empty if the units cannot express them all."""
        try:
            return "".join(map(self._codes.__getitem__, self._units.of_word(names)))
        except KeyError:
            return ""

    def is_phones(self, pronunciation: str) -> bool:
        """As against words. Phones with a slip in them are still phones."""
        typed = pronunciation.split()
        known = sum(
            bool(self.path(without_stress(each)) or self.path(without_stress(each.upper()))) for each in typed
        )
        return 2 * known > len(typed)

    def sound_out(self, pronunciation: str, sizes: Sequence[int]) -> list[tuple[str, ...]]:
        """Ways to say words of about these `sizes`, from their phones; or, where units spell, other words."""
        if self.spells:
            paths = list(map(self.spell, pronunciation.split()))
            return [("".join(paths),)] if all(paths) else []
        phones = without_stress(pronunciation)
        phones = phones if self.path(phones) else without_stress(pronunciation.upper())
        if not self._units.marks_word_ends or len(phones) < len(sizes):
            return [(self.path(phones),)]
        # Nothing says where each word ends, so the places near its share of the phones are tried.
        *ends, total = accumulate(sizes)
        near = [[max(round(end * len(phones) / total) + shift, 0) for shift in _SHIFTS] for end in ends]
        return [
            tuple(self.path(phones[start:stop]) for start, stop in pairwise([0, *cuts, len(phones)]))
            for cuts in islice(product(*near), _MOST_WAYS)
        ]

    def spell(self, word: str) -> str:
        """The word's path, in the letter case that the units have."""
        letters = self.path(word) or self.path(word.upper()) or self.path(word.lower())
        return letters and chr(DELIMITER) + letters
