"""From the emissions of overlapping windows to pieces that end at pauses. Little is held at any time."""

from collections.abc import Iterable, Iterator

import numpy as np

from rehear.formats.audio import OVERLAP_SECONDS, WINDOW_SECONDS
from rehear.text.emissions import SPELLING
from rehear.text.units import BLANK

Heads = dict[str, np.ndarray]  # emissions, by head

_SHORTEST_PIECE, _LONGEST_PIECE = 4, 20  # seconds
_SEAM_SECONDS = 0.2


def cut_into_pieces(windows: Iterable[Heads], frame_rate: float) -> Iterator[Heads]:
    """A single window is an utterance, and is left whole."""
    windows = iter(windows)
    held, start = next(windows), 0  # where the latest window starts in `held`
    shortest, longest = (round(seconds * frame_rate) for seconds in (_SHORTEST_PIECE, _LONGEST_PIECE))
    for window in windows:
        start += round((WINDOW_SECONDS - OVERLAP_SECONDS) * frame_rate)
        held = _join(held, window, start, round(_SEAM_SECONDS * frame_rate))
        while len(held[SPELLING]) > longest + 1.5 * OVERLAP_SECONDS * frame_rate:
            cut = shortest + _middle_of_longest_pause(held[SPELLING][shortest:longest])
            yield {head: each[:cut] for head, each in held.items()}
            held, start = {head: each[cut:] for head, each in held.items()}, start - cut
    yield held


def _join(earlier: Heads, later: Heads, start: int, width: int) -> Heads:
    """Two windows may place a unit a frame apart. Joined where both hear nothing, it is kept just once."""
    overlap = min(len(earlier[SPELLING]) - start, len(later[SPELLING]))
    quiet = np.exp(
        sum(earlier[head][start:, BLANK][:overlap] + later[head][:overlap, BLANK] for head in later)
    )
    margin = overlap // 4  # a window hears badly near its edge
    seam = margin + int(np.convolve(quiet, np.ones(width), "same")[margin:-margin].argmax())
    return {head: np.concatenate([earlier[head][: start + seam], later[head][seam:]]) for head in earlier}


def _middle_of_longest_pause(log_probs: np.ndarray) -> int:
    bounds = np.concatenate([[-1], np.flatnonzero(log_probs.argmax(axis=1) != BLANK), [len(log_probs)]])
    longest = np.diff(bounds).argmax()
    return int(bounds[longest] + bounds[longest + 1] + 1) // 2
