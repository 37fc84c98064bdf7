"""Flags that several commands share."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

lazy from rehear.bias.lists import BiasLists, read_bias_lists
lazy from rehear.config.schema import Normalisation
lazy from rehear.formats.tables import read_table
lazy from rehear.text.numbers import check_language

Jobs = Annotated[int | None, Option(min=1, help="Parallel jobs. The default is every core.")]
Device = Literal["auto", "cpu", "cuda"]
AllowPipes = Annotated[bool, Option("--allow-pipes", help="Run the commands in wav.scp.")]
Exact = Annotated[bool, Option("--exact", help="Take the text as given, without normalising.")]
Language = Annotated[str, Option(help="The language in which numbers are spelt out.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Bias = Annotated[Path | None, Option(help="A phrase a line; or JSON Lines, by utterance or speaker.")]
Utt2Spk = Annotated[Path | None, Option("--utt2spk", help="For bias lists that are given by speaker.")]


def normalisation(exact: bool, language: str) -> Normalisation:
    if language != "en":
        check_language(language)
    return Normalisation(normalise=not exact, language=language)


def load_bias(
    path: Path, settings: Normalisation, utt2spk: Path | None, ids: Collection[str]
) -> tuple[BiasLists, dict[str, str]]:
    """The lists, and each utterance's speaker. Without utt2spk, that is a listed id which begins its own."""
    lists = read_bias_lists(path, settings)
    speakers = read_table(utt2spk) if utt2spk else {key: lists.guess_speaker(key) for key in ids}
    lists.check_applies({key: speakers.get(key) for key in ids})
    return lists, speakers
