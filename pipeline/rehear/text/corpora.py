"""A user's text files, as sentences for a language model."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from rehear.config.schema import Normalisation
from rehear.errors import UserError
from rehear.formats.files import numbered_lines
from rehear.text.leaks import HeldOutText
from rehear.text.normalise import normalise
from rehear.text.tags import readings


def normalise_sentences(lines: Iterable[str], settings: Normalisation) -> Iterator[str]:
    """Tagged lines come out twice, and lines with no words not at all."""
    return filter(None, (normalise(reading, settings) for line in lines for reading in readings(line)))


def read_dev_text(path: Path, settings: Normalisation) -> list[str]:
    if not (sentences := list(_read(path, settings))):
        raise UserError(f"{path}: it holds no words")
    return sentences


def open_corpora(
    paths: Sequence[Path], settings: Normalisation, dev: Collection[str]
) -> dict[str, Iterator[str]]:
    """Each file is a corpus, read only as it is needed, and without the lines that leak `dev`."""
    corpora, held_out = {}, HeldOutText(dev)
    for path in paths:
        path.stat()  # a misspelt name should not wait for the files before it
        corpora[str(path)] = (
            held_out.keep_out_of(str(path), _read(path, settings)) if dev else _read(path, settings)
        )
    return corpora


def _read(path: Path, settings: Normalisation) -> Iterator[str]:
    return normalise_sentences((line for _, line in numbered_lines(path)), settings)
