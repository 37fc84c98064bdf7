"""A better hypothesis than any in the list, put together from the best parts of several.

A long utterance has more doubts than a list can combine. Changes that lie a few words apart hardly bear on
each other's scores, so each one's worth can be read from the list, and all that pay can be made at once.
"""

from bisect import bisect_right
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from rehear.formats.nbest import BiasSpan, Hypothesis

_APART = 4  # changes with fewer words between them count as one
_MOST_SOURCES = 100  # for more, BLAS would start threads, which fight with ours
_RIDGE = 1e-6  # changes that only occur together share their worth
_LEAST_GAIN = 0.01


class _Stretch(NamedTuple):
    """Parts `start` up to `stop` of one hypothesis."""

    source: int
    start: int
    stop: int


class _Change(NamedTuple):
    """Other parts, in the place of parts `start` up to `stop` of the first hypothesis. Sorts by its end."""

    stop: int
    start: int
    parts: tuple[str, ...]


def splice(hyps: Sequence[Hypothesis], totals: np.ndarray) -> Hypothesis | None:
    """`hyps` are ranked by their `totals`. The new one's scores are estimates. None if the first stands."""
    hyps = hyps[:_MOST_SOURCES]
    parts = list(map(_parts, hyps))
    found = [_changes(parts[0], each, source) for source, each in enumerate(parts)]
    origins = {change: origin for each in reversed(found) for change, origin in each.items()}
    if len(origins) < 2:
        return None
    changes, names = sorted(origins), list(hyps[0].scores)
    columns = {change: column for column, change in enumerate(changes)}
    made = np.zeros((len(hyps), len(changes)))
    for row, each in enumerate(found):
        made[row, [columns[change] for change in each]] = 1
    scores = np.column_stack([totals[: len(hyps)], [[each.scores[name] for name in names] for each in hyps]])
    worth = _least_squares(made[1:], scores[1:] - scores[0])
    if not (chosen := _best_set(changes, worth[:, 0] - _LEAST_GAIN)):
        return None
    stretches, done = [], 0
    for change in (changes[column] for column in chosen):
        # The part on each side comes along, since its times have made room for the change.
        source, start, stop = origins[change]
        left, right = change.start > 0, change.stop < len(parts[0])
        stretches += [_Stretch(0, done, change.start - left), _Stretch(source, start - left, stop + right)]
        done = change.stop + right
    estimates = (scores[0] + worth[chosen].sum(axis=0))[1:].round(3).tolist()
    joined = _join(
        hyps, parts, [*stretches, _Stretch(0, done, len(parts[0]))], dict(zip(names, estimates, strict=True))
    )
    return None if any(joined.text == each.text for each in hyps) else joined


def _parts(hypothesis: Hypothesis) -> list[str]:
    """Its words, but a listed phrase is one part, which ends in a space to tell it from a plain word."""
    parts = hypothesis.text.split()
    for span in reversed(hypothesis.spans):
        parts[span.start : span.stop] = [" ".join(parts[span.start : span.stop]) + " "]
    return parts


def _changes(first: list[str], other: list[str], source: int) -> dict[_Change, _Stretch]:
    """With where in `other` each one's parts are."""
    places: list[list[int]] = []
    for tag, start, stop, other_start, other_stop in Levenshtein.opcodes(first, other).as_list():
        if tag == "equal":
            continue
        if places and start - places[-1][1] < _APART:
            places[-1][1::2] = stop, other_stop
        else:
            places.append([start, stop, other_start, other_stop])
    return {
        _Change(stop, start, tuple(other[begin:end])): _Stretch(source, begin, end)
        for start, stop, begin, end in places
    }


def _least_squares(made: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """From [hypotheses, changes] and [hypotheses, scores] to [changes, scores]. `einsum` uses no BLAS."""
    shared = np.einsum("hc,kc->hk", made, made) + _RIDGE * np.eye(len(made))
    return np.einsum("hc,hs->cs", made, np.linalg.solve(shared, gains))


def _best_set(changes: Sequence[_Change], gains: np.ndarray) -> list[int]:
    """The places of the changes that gain the most together and lie apart: weighted interval scheduling."""
    best: list[tuple[float, list[int]]] = [(0.0, [])]
    for place, (change, gain) in enumerate(zip(changes, gains.tolist(), strict=True)):
        before, chosen = best[bisect_right(changes, change.start - _APART, key=itemgetter(0))]
        best.append(max(best[-1], (before + gain, [*chosen, place]), key=itemgetter(0)))
    return best[-1][1]


def _join(
    hyps: Sequence[Hypothesis],
    parts: Sequence[list[str]],
    stretches: Sequence[_Stretch],
    scores: dict[str, float],
) -> Hypothesis:
    words: list[str] = []
    spans: list[BiasSpan] = []
    times: list[tuple[float, float]] = []
    for source, first_part, stop_part in stretches:
        start, stop = (len(" ".join(parts[source][:place]).split()) for place in (first_part, stop_part))
        shift = len(words) - start
        spans += [
            span.model_copy(update={"start": span.start + shift, "stop": span.stop + shift})
            for span in hyps[source].spans
            if start <= span.start < stop
        ]
        words += hyps[source].text.split()[start:stop]
        times += hyps[source].times[start:stop] if all(each.times for each in hyps if each.text) else ()
    bounds = np.maximum.accumulate(np.ravel(times)).tolist()  # neighbours may overlap at a join
    in_order = tuple(zip(bounds[::2], bounds[1::2], strict=True))
    return Hypothesis(text=" ".join(words), scores=scores, times=in_order, spans=tuple(spans))
