"""What an acoustic model hands to a search."""

from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rehear.formats.ark import Writer, open_archive, writing_archive
from rehear.formats.files import read_json, write_json
from rehear.formats.nbest import AM, Hypothesis
from rehear.text.units import BLANK, Units

SPELLING, PHONES = "spelling", "phones"  # the heads that a model may have


@dataclass(frozen=True)
class Emissions:
    units: Units
    frame_rate: float  # per second
    log_probs: Mapping[str, np.ndarray]  # [frames, units] for each utterance


def writing_emissions(
    folder: Path, head: str, units: Units, frame_rate: float
) -> AbstractContextManager[Writer]:
    description = {"version": 1, "units": units.names, "delimiter": units.delimiter, "frame_rate": frame_rate}
    write_json(folder / f"{head}.json", description)
    return writing_archive(folder, head)


def load_emissions(folder: Path, head: str) -> Emissions:
    description = read_json(folder / f"{head}.json")
    units = Units(tuple(description["units"]), description["delimiter"])
    return Emissions(units, description["frame_rate"], open_archive(folder, head))


def searched_head(heads: Collection[str]) -> str:
    return PHONES if PHONES in heads else SPELLING


def load_searched_emissions(folder: Path) -> Emissions:
    return load_emissions(folder, searched_head([path.stem for path in folder.glob("*.ark")]))


def all_blank(frames: int, units: Units) -> np.ndarray:
    """The emissions of audio that cannot be speech."""
    log_probs = np.full((frames, len(units.names)), -1000, np.float32)
    log_probs[:, BLANK] = 0
    return log_probs


def greedy_transcript(log_probs: np.ndarray, units: Units) -> str:
    return units.spell(_greedy_units(log_probs)[0])


def greedy_hypothesis(log_probs: np.ndarray, units: Units, frame_rate: float) -> Hypothesis:
    """The same, with its score and times."""
    times: list[tuple[float, float]] = []
    is_new_word = True
    for unit, frame in zip(*_greedy_units(log_probs), strict=True):
        name = units.names[unit]
        is_new_word |= name.startswith(units.delimiter or " ")
        if name != units.delimiter:
            start = round(frame / frame_rate, 3) if is_new_word else times.pop()[0]
            times.append((start, round((frame + 1) / frame_rate, 3)))
            is_new_word = False
    score = round(float(log_probs.max(axis=1, initial=-np.inf).sum()), 3)
    return Hypothesis(text=greedy_transcript(log_probs, units), scores={AM: score}, times=tuple(times))


def _greedy_units(log_probs: np.ndarray) -> tuple[list[int], list[int]]:
    """The likeliest unit of each frame, with repeats merged and blanks dropped; and the frames."""
    best = log_probs.argmax(axis=1) if len(log_probs) else np.empty(0, np.int64)
    frames = np.flatnonzero((best != BLANK) & (np.diff(best, prepend=BLANK) != 0))
    return best[frames].tolist(), frames.tolist()
