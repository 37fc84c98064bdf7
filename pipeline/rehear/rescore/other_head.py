"""A second opinion on hypotheses that were found with phones: how well the audio spells them."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from rapidfuzz.distance import Postfix, Prefix

from rehear.acoustic.trellis import best_path, fewest_frames, log_likelihood
from rehear.formats.nbest import Nbest
from rehear.text.emissions import SPELLING
from rehear.text.units import Pieces

_Target = tuple[int, ...]
_WORST = 50.0  # the most by which a hypothesis falls behind; it may not even fit the frames
_MARGIN = 10  # units on either side of a difference, which it may push about


def add_spelling_scores(nbest: Nbest, log_probs: np.ndarray, pieces: Pieces) -> Nbest:
    encode = cache(pieces.encode)
    targets = [tuple(*encode(word) for word in each.text.split()) for each in nbest.hyps]
    scores = np.array(list(_likelihoods(np.array(log_probs, np.float32), targets)))
    scores = np.maximum(scores, scores.max(initial=-1e6) - _WORST)
    return nbest.with_scores({SPELLING: scores.round(3).tolist()})


def _likelihoods(log_probs: np.ndarray, targets: Sequence[_Target]) -> Iterator[float]:
    """Most differ from the first in one place, so only the frames around that are scored again."""

    @cache
    def score(units: _Target, start: int = 0, stop: int | None = None) -> float:
        return log_likelihood(log_probs[start:stop], np.array(units, np.int32))

    first = np.array(targets[0] if targets else [], np.int32)
    if not 0 < fewest_frames(first) <= len(log_probs):
        yield from map(score, targets)
        return
    # Where each unit's stretch begins, and where the last one's ends.
    onsets = np.searchsorted(best_path(log_probs, first)[0], 2 * np.arange(1, len(first)) + 1)
    bounds, whole = [0, *onsets.tolist(), len(log_probs)], score(targets[0])
    for target in targets:
        same = Prefix.similarity(targets[0], target)
        start = max(same - _MARGIN, 0)
        tail = max(Postfix.similarity(targets[0][same:], target[same:]) - _MARGIN, 0)
        frames = bounds[start], bounds[len(first) - tail]
        ours, theirs = (score(each[start : len(each) - tail], *frames) for each in (target, targets[0]))
        yield whole + ours - theirs
