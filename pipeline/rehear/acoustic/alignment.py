"""Forced alignment: when each unit and each word of a known transcript is spoken."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rehear.acoustic.trellis import best_path, fewest_frames, fill_trellis, log_likelihood
from rehear.errors import UserError
from rehear.formats.timings import Span
from rehear.text.units import Pieces


@dataclass(frozen=True)
class Alignment:
    units: list[Span]
    words: list[Span]
    trellis: np.ndarray  # [frames, states]: the forward algorithm's log probabilities
    path: np.ndarray  # the best path's state at each frame
    frame_rate: float
    log_likelihood: float  # summed over all paths
    path_score: float


def align(log_probs: np.ndarray, frame_rate: float, words: Sequence[str], pieces: Pieces) -> Alignment:
    spellings = [pieces.encode(word) for word in words]
    target = np.array([*spelling for spelling in spellings], np.int32)
    if not len(target):
        raise UserError("the transcript holds no words")
    if fewest_frames(target) > len(log_probs):
        raise UserError(
            f"the transcript needs at least {fewest_frames(target) / frame_rate:.2f} s of audio, and "
            f"there are {len(log_probs) / frame_rate:.2f} s; check that the two belong together"
        )
    path, path_score = best_path(log_probs, target)
    states = 2 * np.arange(len(target)) + 1
    starts, ends = ((np.searchsorted(path, states, side) / frame_rate).tolist() for side in ("left", "right"))
    names = [pieces.units.names[unit] for unit in target]
    units = [Span(*each) for each in zip(names, starts, ends, strict=True)]

    word_spans, first = [], 0
    for word, spelling in zip(words, spellings, strict=True):
        own = units[first : first + len(spelling)]
        # A delimiter that is a unit by itself falls anywhere in the pause before its word.
        sounded = [span for span in own if span.label != pieces.units.delimiter] or own
        word_spans.append(Span(word, sounded[0].start, sounded[-1].end))
        first += len(spelling)
    trellis = fill_trellis(log_probs, target, True)
    return Alignment(
        units, word_spans, trellis, path, frame_rate, log_likelihood(log_probs, target), path_score
    )
