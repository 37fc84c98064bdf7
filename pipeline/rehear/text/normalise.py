"""The one normaliser, for transcripts, LM text, dictionaries and scoring."""

import re
import unicodedata
from functools import lru_cache
from pathlib import Path

import regex

from rehear.config.schema import Normalisation
from rehear.errors import UserError
from rehear.formats.files import read_json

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
_DIGITS = regex.compile(r"\d+")
_ENGLISH_NUMBER = regex.compile(
    r"(?P<currency>[$£€])?(?P<whole>\d{1,3}(?:,\d{3})+(?!\d)|\d+)"
    r"(?:\.(?P<decimals>\d+)|(?P<ordinal>st|nd|rd|th)\b)?(?P<percent> ?%)?",
    regex.IGNORECASE,
)
_ENGLISH_WORDS = {"MR": "MISTER", "MRS": "MISSUS"}
_ENGLISH_TITLE = regex.compile(r"\b(Dr|St)\.?(?= \p{Lu})")
_TITLES = {"Dr": "Doctor", "St": "Saint"}
_CURRENCIES = {"$": "dollar", "£": "pound", "€": "euro"}
_LONGEST_NUMBER = 12  # longer ones are read digit by digit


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
        if english:
            text = _ENGLISH_NUMBER.sub(_read_english_number, text)
        else:
            text = _DIGITS.sub(lambda match: f" {_spell(match[0], language)} ", text)
    if english:
        text = _ENGLISH_TITLE.sub(lambda match: _TITLES[match[1]], text.replace("&", " and "))
    words = _TOKEN.findall(unicodedata.normalize("NFC", text.upper()))
    if "<" in text or "[" in text:
        words = [word.lower() if word[0] in "<[" else word for word in words]
    return " ".join(map(_ENGLISH_WORDS.get, words, words) if english else words)


def load_normalisation(folder: Path) -> Normalisation:
    """How the text was normalised for the model in this folder."""
    return Normalisation(**read_json(folder / "normalisation.json"))


def is_mark(word: str) -> bool:
    """Such as <unk>, <contact> or [noise], which nobody says."""
    return word[0] + word[-1] in ("<>", "[]")


def check_language(language: str) -> None:
    try:
        _spell("1", language)
    except NotImplementedError:
        raise UserError(f"num2words cannot spell numbers in the language '{language}'") from None


def _read_english_number(match: regex.Match) -> str:
    whole = match["whole"].replace(",", "")
    is_year = len(match[0]) == len(whole) == 4 and 1100 <= int(whole) < 2100
    words = [_spell(whole, "en", "ordinal" if match["ordinal"] else "year" if is_year else "cardinal")]
    if match["decimals"]:
        words += ["point", *(_spell(digit, "en") for digit in match["decimals"])]
    if match["currency"]:
        words.append(_CURRENCIES[match["currency"]] + ("" if words == ["one"] else "s"))
    if match["percent"]:
        words.append("percent")
    return f" {' '.join(words)} "


@lru_cache(maxsize=10_000)
def _spell(digits: str, language: str, kind: str = "cardinal") -> str:
    from num2words import num2words  # slow to import, and most text has no digits

    if len(digits) > _LONGEST_NUMBER or (len(digits) > 1 and digits.startswith("0")):
        return " ".join(_spell(digit, language) for digit in digits)
    return num2words(int(digits), lang=language, to=kind)
