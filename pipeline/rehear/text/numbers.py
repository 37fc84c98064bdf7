"""Digits, spelt out as they are read aloud."""

from functools import lru_cache

import regex
lazy from num2words import num2words  # slow to import, and most text has no digits

from rehear.errors import UserError

_NUMBER = regex.compile(r"[1-9]\d{0,2}(?:\.\d{3})+(?!\d)|\d+")
_TIME = regex.compile(r"(?<![\d:])([01]?\d|2[0-3]):([0-5]\d)(?!:?\d)(?=( ?[ap]\.?m\b| o'clock)?)", regex.I)
_DECADE = regex.compile(r"(\b(?:1\d|20)\d0|(?<=\bthe |')[2-9]0)'?s\b")  # a bare 30s may be seconds
_ENGLISH_NUMBER = regex.compile(
    r"(?P<currency>[$£€])?(?P<whole>\d{1,3}(?:,\d{3})+(?!\d)|\d+)"
    r"(?:\.(?P<decimals>\d+)|(?P<ordinal>st|nd|rd|th)\b)?(?P<percent> ?%)?"
    r"(?(currency)(?: (?P<scale>thousand|[mb]illion|trillion)\b)?)",
    regex.IGNORECASE,
)
_CURRENCIES = {"$": ("dollar", "cent"), "£": ("pound", "penny"), "€": ("euro", "cent")}
_LONGEST_NUMBER = 12  # longer ones are read digit by digit


def spell_numbers(text: str, language: str) -> str:
    if not language.startswith("en"):
        return _NUMBER.sub(lambda match: f" {_spell(match[0].replace('.', ''), language)} ", text)
    return _ENGLISH_NUMBER.sub(_read_number, _DECADE.sub(_read_decade, _TIME.sub(_read_time, text)))


def check_language(language: str) -> None:
    try:
        _spell("1", language)
    except NotImplementedError:
        raise UserError(f"num2words cannot spell numbers in the language '{language}'") from None


def _read_time(match: regex.Match) -> str:
    hours, minutes, what_follows = int(match[1]), int(match[2]), match[3]
    if minutes == 0:
        return f" {hours} " + ("" if what_follows else "o'clock ")
    return f" {hours} {'oh' if minutes < 10 else ''} {minutes} "


def _read_decade(match: regex.Match) -> str:
    return f" {_plural(_spell(match[1], 'en', 'year'))} "


def _read_number(match: regex.Match) -> str:
    whole, decimals = match["whole"].replace(",", ""), match["decimals"] or ""
    if match["currency"] and len(decimals) == 2 and not match["scale"]:
        parts = zip((whole, decimals), _CURRENCIES[match["currency"]], strict=True)
        amounts = [_of(_spell(digits.lstrip("0"), "en"), unit) for digits, unit in parts if digits.strip("0")]
        return f" {' and '.join(amounts) or _of('zero', _CURRENCIES[match['currency']][0])} "
    is_year = len(match[0]) == len(whole) == 4 and 1100 <= int(whole) < 2100
    words = _spell(whole, "en", "ordinal" if match["ordinal"] else "year" if is_year else "cardinal")
    if decimals:
        words += " point " + " ".join(_spell(digit, "en") for digit in decimals)
    if match["currency"]:
        words = _of(f"{words} {match['scale'] or ''}".strip(), _CURRENCIES[match["currency"]][0])
    return f" {words} {'percent ' if match['percent'] else ''}"


def _of(amount: str, unit: str) -> str:
    return f"{amount} {unit if amount == 'one' else _plural(unit)}"


def _plural(words: str) -> str:
    return "pence" if words == "penny" else regex.sub("y$", "ie", words) + "s"


@lru_cache(maxsize=10_000)
def _spell(digits: str, language: str, kind: str = "cardinal") -> str:
    if len(digits) > _LONGEST_NUMBER or (len(digits) > 1 and digits.startswith("0")):
        return " ".join(_spell(digit, language) for digit in digits)
    return num2words(int(digits), lang=language, to=kind)
