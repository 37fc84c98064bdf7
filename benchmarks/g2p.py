"""The error of guessed pronunciations, on a twentieth of the dictionary that the model has not seen.

python benchmarks/g2p.py exp/default
"""

import argparse
import random
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from rehear.g2p.model import Guesser, train_g2p
from rehear.text.lexicon import load_lexicon

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("experiment", type=Path)
dictionary = load_lexicon(parser.parse_args().experiment / "lang/dictionary/dictionary.txt")
held_out = {
    word: dictionary.pop(word) for word in random.Random(0).sample(list(dictionary), len(dictionary) // 20)
}
guess = Guesser(train_g2p(dictionary)).guess

errors = phones = wrong = missed = 0
for word, truths in held_out.items():
    guesses = guess(word) or [()]
    distance, length = min((Levenshtein.distance(guesses[0], truth), len(truth)) for truth in truths)
    errors, phones, wrong = errors + distance, phones + length, wrong + (distance > 0)
    missed += set(guesses).isdisjoint(truths)
print(f"{len(held_out)} words: phone errors {errors / phones:.1%}, word errors {wrong / len(held_out):.1%}")
print(f"words with no right guess among the alternatives: {missed / len(held_out):.1%}")
