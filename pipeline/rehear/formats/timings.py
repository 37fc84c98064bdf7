"""Labels on a time axis, as CTM and as Praat TextGrid."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

lazy from praatio import textgrid  # transcribing need not wait for this

from rehear.formats.datadir import Seconds
from rehear.formats.files import replacing


class Span(NamedTuple):
    label: str
    start: Seconds
    end: Seconds


def ctm_lines(recording: str, spans: Sequence[Span]) -> list[str]:
    return [f"{recording} 1 {start:.2f} {end - start:.2f} {label}" for label, start, end in spans]


def write_textgrid(path: Path, tiers: Mapping[str, Sequence[Span]], duration: Seconds) -> None:
    grid = textgrid.Textgrid(0, duration)
    for name, spans in tiers.items():
        intervals = [(start, min(end, duration), label) for label, start, end in spans]
        grid.addTier(textgrid.IntervalTier(name, intervals, 0, duration))
    with replacing(path) as scratch:
        grid.save(str(scratch), "long_textgrid", includeBlankSpaces=True)
