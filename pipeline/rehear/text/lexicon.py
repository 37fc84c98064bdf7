"""Pronunciation dictionaries: a word and its phones on each line, as in Kaldi's lexicon.txt and CMUdict."""

import re
from pathlib import Path

from rehear.config.schema import Normalisation
from rehear.errors import UserError, first_few
from rehear.formats.files import numbered_lines, write_lines
from rehear.progress import log
from rehear.text.normalise import normalise

Pronunciation = tuple[str, ...]
Lexicon = dict[str, list[Pronunciation]]  # the preferred variant comes first

LEXICON_FILE, OWN_WORDS_FILE = "lexicon.txt", "own_words.txt"

_VARIANT = re.compile(r"\(\d+\)$")
_FRACTION = re.compile(r"\d\.\d+(e-\d+)?|\de-\d+")
_STRESS = re.compile(r"(?<=\b[A-Z]{2})[012]\b")


def load_lexicon(path: Path) -> Lexicon:
    lexicon: Lexicon = {}
    for number, line in numbered_lines(path):
        if line.startswith((";;;", "# ")):
            continue
        word, *phones = line.partition(" # ")[0].split()
        while phones and phones[0][0].isdigit() and _begins_with_probability(phones):
            del phones[0]
        if not phones:
            raise UserError(f"{path}:{number}: '{word}' has no phones after it")
        lexicon.setdefault(word, []).append(tuple(phones))
    return lexicon


def _begins_with_probability(fields: list[str]) -> bool:
    """As in Kaldi's lexiconp.txt, or MFA's. Among phones that are numbers, a bare 1 is one of them."""
    return bool(_FRACTION.fullmatch(fields[0])) or (fields[0] == "1" and not "".join(fields).isdigit())


def save_lexicon(path: Path, lexicon: Lexicon) -> None:
    write_lines(path, (" ".join((word, *phones)) for word in lexicon for phones in lexicon[word]))


def import_dictionary(path: Path, settings: Normalisation, warn: bool = False) -> Lexicon:
    """A dictionary with its words normalised, and without variant numbers or ARPAbet stress marks."""
    exact: Lexicon = {}
    altered: Lexicon = {}
    unfit = []
    for entry, variants in load_lexicon(path).items():
        spelling = _VARIANT.sub("", entry)
        word = normalise(spelling, settings)
        if not word or " " in word:
            unfit.append(spelling)
            continue
        known = (exact if word.lower() == spelling.lower() else altered).setdefault(word, [])
        for variant in variants:
            if (phones := without_stress(" ".join(variant))) not in known:
                known.append(phones)
    if unfit and warn:
        log.warning(
            f"{path}: left out {first_few(unfit)}, which normalise to no single word; use a bias list"
        )
    if not exact and not altered:
        raise UserError(f"{path}: the dictionary holds no words")
    return altered | exact  # the entry 'S must not speak for S


def without_stress(phones: str) -> Pronunciation:
    return tuple(_STRESS.sub("", phones).split())


def phone_set(lexicon: Lexicon) -> list[str]:
    return sorted({phone for variants in lexicon.values() for phones in variants for phone in phones})
