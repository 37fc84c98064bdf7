"""A joint-sequence model (Bisani and Ney 2008): an n-gram whose words are graphones.

A graphone is a letter and the phones that it gives, such as "X K S" or just "E".
"""

import unicodedata

import numpy as np

from rehear.errors import UserError
from rehear.g2p.alignment import LONGEST_CHUNK, align_letters
from rehear.kernels import kernel
from rehear.ngram.kneser_ney import estimate
from rehear.ngram.model import NgramModel, Trie, advance, start_state
from rehear.text.lexicon import Lexicon, Pronunciation, phone_set
from rehear.text.vocabulary import END, FIRST_WORD, SPECIAL_WORDS, Vocabulary

_ORDER = 7
_BEAM = 12
_MOST_GUESSES = 3
_CLOSE = 2.0  # in log probability


def train_g2p(dictionary: Lexicon) -> NgramModel:
    entries = [
        (word, phones)
        for word, variants in dictionary.items()
        for phones in variants
        if len(phones) <= LONGEST_CHUNK * len(word)
    ]
    if not entries:
        raise UserError(
            f"no word of the dictionary has at most {LONGEST_CHUNK} phones a letter to learn from"
        )
    names = ["", *phone_set(dictionary)]
    number, base = {name: index for index, name in enumerate(names)}, len(names)
    alphabet, letters = np.unique(
        [ord(letter) for word, _ in entries for letter in word], return_inverse=True
    )
    letter_starts = np.cumsum([0, *(len(word) for word, _ in entries)])
    phones = np.array([number[phone] for _, sounds in entries for phone in sounds])
    phone_starts = np.cumsum([0, *(len(sounds) for _, sounds in entries)])
    chunks = align_letters(letters, letter_starts, phones, phone_starts, base)

    kinds, ids = np.unique(letters * base**2 + chunks, return_inverse=True)  # sorted, so grouped by letter
    graphones = [
        " ".join(
            filter(None, [chr(alphabet[kind // base**2]), names[kind // base % base], names[kind % base]])
        )
        for kind in kinds.tolist()
    ]
    corpus = np.insert(ids + FIRST_WORD, letter_starts[1:], END).astype(np.int32)
    return estimate(corpus, Vocabulary([*SPECIAL_WORDS, *graphones]), _ORDER)


class Guesser:
    def __init__(self, g2p: NgramModel) -> None:
        self._trie, graphones = g2p.trie, g2p.vocabulary.words
        self._phones = [graphone.split()[1:] for graphone in graphones]
        self._choices: dict[str, tuple[int, int]] = {}  # each letter's range of graphones
        for index in range(FIRST_WORD, len(graphones)):
            letter = graphones[index][0]
            self._choices[letter] = (self._choices.get(letter, (index, index))[0], index + 1)

    def guess(self, word: str) -> list[Pronunciation]:
        """The likeliest pronunciation, and those that come close. There are none if no letter is known."""
        choices = self._choices
        # A letter that the dictionary never has is read without its accent.
        plain = "".join(each if each in choices else unicodedata.normalize("NFD", each) for each in word)
        ranges = np.array([choices[letter] for letter in plain if letter in choices], np.int64).reshape(-1, 2)
        readings = _best_graphones(self._trie, ranges).tolist()
        sounds = (tuple(*self._phones[index] for index in reading) for reading in readings)
        return list(dict.fromkeys(filter(None, sounds)))


@kernel
def _best_graphones(trie: Trie, ranges: np.ndarray) -> np.ndarray:
    """Beam search, with one graphone from each range and then the end. Returns a row for each guess."""
    steps = len(ranges) + 1
    scores = np.full((steps + 1, _BEAM), -np.inf)
    states, parents, chosen = np.zeros((3, steps + 1, _BEAM), np.int64)
    scores[0, 0], states[0, 0] = 0, start_state(trie)
    for step in range(steps):
        first, stop = (ranges[step, 0], ranges[step, 1]) if step < len(ranges) else (END, END + 1)
        worst = 0
        for parent in range(_BEAM):
            for graphone in range(first, stop if scores[step, parent] > -np.inf else first):
                score, state = advance(trie, states[step, parent], graphone)
                if scores[step, parent] + score > scores[step + 1, worst]:
                    scores[step + 1, worst], states[step + 1, worst] = scores[step, parent] + score, state
                    parents[step + 1, worst], chosen[step + 1, worst] = parent, graphone
                    worst = scores[step + 1].argmin()
    best = np.empty((_MOST_GUESSES, steps), np.int64)
    least, found = scores[steps].max() - _CLOSE, 0
    while found < _MOST_GUESSES and scores[steps].max() >= least:
        slot = scores[steps].argmax()
        scores[steps, slot] = -np.inf
        for step in range(steps, 0, -1):
            best[found, step - 1], slot = chosen[step, slot], parents[step, slot]
        found += 1
    return best[:found, :-1]
