"""Transcripts and hypotheses, normalised for comparison."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from rehear.config.schema import Normalisation
from rehear.formats.nbest import Nbest
from rehear.formats.tables import read_table
from rehear.text.normalise import normalise
from rehear.text.tags import readings


def read_transcripts(path: Path, settings: Normalisation) -> dict[str, str]:
    """Of a tagged phrase, the words stay."""
    return {key: normalise(readings(text)[0], settings) for key, text in read_table(path).items()}


def normalised_lists(lists: Iterable[Nbest], settings: Normalisation) -> Iterator[tuple[str, list[str]]]:
    return ((nbest.id, [normalise(each.text, settings) for each in nbest.hyps]) for nbest in lists)
