"""Bias lists: a phrase a line for all utterances, or JSON Lines by utterance or speaker."""

import json
import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from rehear.config.schema import Normalisation
from rehear.errors import UserError, first_few
from rehear.formats.files import numbered_lines, write_lines
from rehear.formats.jsonl import read_records
from rehear.progress import log
from rehear.text.normalise import normalise
from rehear.text.tags import class_token

CONTACT = "contact"
EVERYONE = "*"  # as an id
_LONGEST_PHRASE, _MOST_PHRASES = 500, 1_000_000


class Phrase(NamedTuple):
    text: str  # normalised
    weight: float = 1.0  # how many times likelier it is than a plain entry
    pronunciation: str = ""  # words that sound like it; or phones, for a model that has them
    token: str = class_token(CONTACT)  # what an LM that was trained on tagged text sees in its place


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    text: str
    weight: PositiveFloat = 1.0
    pronunciation: str = ""
    kind: Annotated[str, Field(alias="class", pattern=r"^[^\W\d][\w-]*$")] = CONTACT


class _Record(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str
    phrases: list[str | _Entry]


@dataclass(frozen=True)
class BiasLists:
    for_all: Sequence[Phrase]
    by_id: Mapping[str, Sequence[Phrase]]
    source: str = ""

    def owners(self, utterance: str, speaker: str | None = None) -> tuple[str, ...]:
        """The ids whose lists apply. Utterances with the same owners have the same phrases."""
        return tuple(key for key in dict.fromkeys([speaker, utterance]) if key and key in self.by_id)

    def phrases(self, owners: Iterable[str]) -> list[Phrase]:
        return list(dict.fromkeys([*self.for_all, *(*self.by_id[key] for key in owners)]))

    def each[Prepared](
        self, prepare: Callable[[list[Phrase]], Prepared], speakers: Mapping[str, str], kept: int | None = 8
    ) -> Callable[[str], Prepared]:
        """From an utterance's id to its prepared phrases. The last `kept` lists are prepared only once."""
        for_owners = lru_cache(kept)(lambda owners: prepare(self.phrases(owners)))
        return lambda key: for_owners(self.owners(key, speakers.get(key)))

    def guess_speaker(self, utterance: str) -> str:
        """By Kaldi's convention, an utterance's id begins with its speaker's."""
        prefixes = (utterance[: mark.start()] for mark in re.finditer("[-_]", utterance))
        return max(filter(self.by_id.__contains__, prefixes), key=len, default="")

    def check_applies(self, speakers: Mapping[str, str | None]) -> None:
        """`speakers` maps every utterance to its speaker, if that is known."""
        if self.by_id and not any(self.owners(*pair) for pair in speakers.items()):
            raise UserError(
                f"{self.source}: none of its ids ({first_few(self.by_id)}) is an utterance or a known "
                f"speaker; the utterances are {first_few(speakers)}"
            )


def read_bias_lists(path: Path, settings: Normalisation | None = None) -> BiasLists:
    if next((line for _, line in numbered_lines(path)), "").startswith("{"):
        by_id: dict[str, list[Phrase]] = {}
        for number, record in read_records(path, _Record, "a bias list"):
            listed = (_from_entry(each) for each in record.phrases)
            by_id.setdefault(record.id, []).extend(clean_phrases(listed, settings, f"{path}:{number}"))
        return BiasLists(by_id.pop(EVERYONE, []), by_id, str(path))
    lines = ((number, line) for number, line in numbered_lines(path) if not line.startswith("# "))
    listed = (_from_line(line, f"{path}:{number}") for number, line in lines)
    return BiasLists(clean_phrases(listed, settings, str(path)), {}, str(path))


def merge_lists(several: Sequence[BiasLists]) -> BiasLists:
    by_id: dict[str, list[Phrase]] = {}
    for lists in several:
        for key, phrases in lists.by_id.items():
            by_id.setdefault(key, []).extend(phrases)
    return BiasLists([*lists.for_all for lists in several], by_id)


def write_bias_lists(path: Path, lists: BiasLists, ids: Collection[str]) -> None:
    """As JSON Lines, leaving out the lists of other ids."""
    kept = {EVERYONE: lists.for_all} | {key: each for key, each in lists.by_id.items() if key in ids}
    records = ({"id": key, "phrases": list(map(_to_entry, phrases))} for key, phrases in kept.items())
    write_lines(path, (json.dumps(record, ensure_ascii=False) for record in records))


def clean_phrases(
    phrases: Iterable[str | Phrase], settings: Normalisation | None, source: str
) -> list[Phrase]:
    """Normalised, and each only once."""
    if isinstance(phrases, str) and phrases.lower().endswith((".txt", ".csv", ".jsonl")):
        raise UserError(f"{source}: '{phrases}' looks like a file's name; give a list of its phrases")
    cleaned: dict[Phrase, None] = {}
    wordless = []
    listed = (
        [phrases]
        if isinstance(phrases, str | Phrase) or not isinstance(phrases, Iterable)
        else list(islice(phrases, _MOST_PHRASES + 1))
    )
    if len(listed) > _MOST_PHRASES:
        raise UserError(f"{source}: the list has over {_MOST_PHRASES:,} phrases; give each user their own")
    for given in listed:
        phrase = Phrase(given) if isinstance(given, str) else given
        if not isinstance(phrase, Phrase):
            raise UserError(f"{source}: a phrase is a string or a Phrase, not a {type(given).__name__}")
        if not 0 < phrase.weight < math.inf:
            raise UserError(f"{source}: the weight of '{phrase.text}' must be above zero")
        if len(phrase.text) > _LONGEST_PHRASE:
            raise UserError(f"{source}: '{phrase.text[:30]}…' is over {_LONGEST_PHRASE} characters; split it")
        if text := normalise(phrase.text, settings):
            cleaned[Phrase(text, *phrase[1:])] = None
        elif phrase.text.strip():
            wordless.append(phrase.text)
    if wordless:
        log.warning(f"{source}: left out {len(wordless)} phrase(s) with no words: {first_few(wordless)}")
    return list(cleaned)


def _to_entry(phrase: Phrase) -> str | dict:
    if phrase == Phrase(phrase.text):
        return phrase.text
    return {
        "text": phrase.text,
        "weight": phrase.weight,
        "pronunciation": phrase.pronunciation,
        "class": phrase.token[1:-1],
    }


def _from_entry(entry: str | _Entry) -> Phrase:
    if isinstance(entry, str):
        return Phrase(entry)
    return Phrase(entry.text, entry.weight, entry.pronunciation, class_token(entry.kind))


def _from_line(line: str, source: str) -> Phrase:
    """The phrase; then, after tabs and both optional, a weight and a pronunciation."""
    if line.startswith("{"):  # or each user's list would be taken for everyone's
        raise UserError(f"{source}: this is JSON, but the first line is not; remove the lines above it")
    if re.match(r'\[\s*(["{]|$)', line):
        raise UserError(
            f"{source}: this looks like a JSON array; write one phrase a line, or JSON Lines with ids"
        )
    text, weight, pronunciation, *extra = *map(str.strip, line.split("\t")), "", ""
    try:
        factor = float(weight or 1)
    except ValueError:
        factor = math.nan
    if any(extra) or not 0 < factor < math.inf:
        raise UserError(
            f"{source}: after a tab comes a weight above zero, and after a second tab a pronunciation; "
            "put spaces between the words of a phrase"
        )
    return Phrase(text, factor, pronunciation)
