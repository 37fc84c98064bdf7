"""The one normaliser, for transcripts, LM text, dictionaries and scoring."""

import re
import unicodedata
from pathlib import Path

import regex

from rehear.config.schema import Normalisation
from rehear.formats.files import read_json
from rehear.text.numbers import spell_numbers

_TOKEN = regex.compile(
    r"""
      <\p{L}[\p{L}_-]*> | \[\p{L}[\p{L}_-]*\]        # a mark: <unk>, [noise]
    | [\p{L}\p{N}]\w* (?:'\w+)* (?:-(?!\S))?         # a word, or one broken off: TOMOR-
    """.replace(r"\w", r"[\p{L}\p{M}\p{N}\u200c\u200d]"),
    regex.VERBOSE,
)
_ALREADY_NORMAL = re.compile("[A-Z]++(?:[ '][A-Z]++)*+")
_APOSTROPHE = regex.compile("[’‘ʼ`´]")
_INVISIBLE = regex.compile("[\u00ad\u200b\ufeff]")
_DIGIT = regex.compile(r"\d")
_ENGLISH_WORDS = {"MR": "MISTER", "MRS": "MISSUS"}
_ENGLISH_TITLE = regex.compile(r"\b(Dr|St)\.?(?= \p{Lu})")
_TITLES = {"Dr": "Doctor", "St": "Saint"}


def normalise(text: str, settings: Normalisation | None = None) -> str:
    """Upper-case words with single spaces between them. Marks are kept, in lower case."""
    if settings and not settings.normalise:
        return " ".join(text.split())
    if _ALREADY_NORMAL.fullmatch(text) and "MR" not in text:
        return text
    language = settings.language if settings else "en"
    english = language.startswith("en")
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", _APOSTROPHE.sub("'", text)))
    if _DIGIT.search(text):
        text = spell_numbers(text, language)
    if english:
        text = _ENGLISH_TITLE.sub(lambda match: _TITLES[match[1]], text.replace("&", " and "))
    words = _TOKEN.findall(unicodedata.normalize("NFC", text.upper()))
    if "<" in text or "[" in text:
        words = [word.lower() if word[0] in "<[" else word for word in words]
    return " ".join(map(_ENGLISH_WORDS.get, words, words, strict=True) if english else words)


def load_normalisation(folder: Path) -> Normalisation:
    """How the text was normalised for the model in this folder."""
    return Normalisation(**read_json(folder / "normalisation.json"))


def is_mark(word: str) -> bool:
    """Such as <unk>, <contact> or [noise], which nobody says."""
    return word[0] + word[-1] in ("<>", "[]")
