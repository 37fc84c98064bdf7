"""A hypothesis's total is a weighted sum of its scores and counts. The weights are tuned on dev."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import FiniteFloat, TypeAdapter, ValidationError

from rehear.errors import UserError
from rehear.formats.files import read_json
from rehear.formats.nbest import AM, BLANKS, UNKNOWN_WORDS, WORDS, Nbest
from rehear.metrics.error_rates import word_errors

Weights = dict[str, float]
INTERNAL = "internal"  # begins the name of an LM that counts against a hypothesis

_COUNTS = (WORDS, BLANKS, UNKNOWN_WORDS)
_FEWEST_BIASED_LISTS = 20
_STEPS = 300
_RATE = 0.05
_SHARPEST = 2.0
_CAUTION = 1.0  # holds a weight near its start where few lists bear on it
_CLEAR_GAIN = 0.7  # unless going far leaves only this share of the errors


def read_weights(path: Path) -> Weights:
    try:
        return TypeAdapter(dict[str, FiniteFloat]).validate_python(read_json(path))
    except ValidationError:
        raise UserError(f'{path}: expected a number for each score, as in {{"am": 1, "nlm": 0.5}}') from None


def describe_weights(weights: Weights) -> str:
    return "weights: " + ", ".join(f"{name} {weight}" for name, weight in weights.items())


def score_table(nbest: Nbest, names: Collection[str]) -> np.ndarray:
    """[hypotheses, names]. A score that the list lacks is zero."""
    rows = (each.scores | {WORDS: len(each.text.split())} for each in nbest.hyps)
    return np.array([[row.get(name, 0.0) for name in names] for row in rows]).reshape(-1, len(names))


def can_tune_bias(lists: Sequence[Nbest]) -> bool:
    return sum(any(each.spans for each in nbest.hyps) for nbest in lists) >= _FEWEST_BIASED_LISTS


def total_scores(nbest: Nbest, weights: Mapping[str, float]) -> np.ndarray:
    return score_table(nbest, weights) @ list(weights.values())


def tune_weights(
    lists: Sequence[Nbest], references: Mapping[str, str], start: Weights, fixed: Collection[str] = ()
) -> Weights:
    """Weights that make no more word errors than `start`. `am`, and those in `fixed`, keep their values."""
    lists = [nbest for nbest in lists if nbest.hyps and nbest.id in references]
    if not lists:
        return start
    depth = max(len(nbest.hyps) for nbest in lists)
    values, errors = np.zeros((len(lists), depth, len(start))), np.zeros((len(lists), depth))
    absent = np.full_like(errors, -np.inf)
    for row, nbest in enumerate(lists):
        size, table = len(nbest.hyps), score_table(nbest, start)
        values[row, :size], absent[row, :size] = table - table.mean(axis=0), 0
        errors[row, :size] = [word_errors(references[nbest.id], hypothesis.text) for hypothesis in nbest.hyps]

    # Recognisers score on very different scales, so a score is measured by its spread where it varies.
    squares = np.square(values).sum(axis=1)  # [lists, names]
    spread = np.sqrt(squares.sum(axis=0) / np.maximum((absent == 0).sum(axis=1) @ (squares > 1e-9), 1))
    free = np.array([name != AM and name not in fixed for name in start]) & (spread > 1e-6)
    spread = np.maximum(spread, 1e-6)
    initial = np.array(list(start.values()))
    unit = max(np.abs(initial * spread).max(), 1e-6)
    floor = np.array([-np.inf if name in _COUNTS or name.startswith(INTERNAL) else 0 for name in start])
    descend = partial(_descend, values / spread, errors, absent, initial * spread / unit, free, floor)
    near, far = (descend(caution) * unit / spread for caution in (_CAUTION, 0))

    def count_errors(weights: np.ndarray) -> float:
        return errors[np.arange(len(lists)), (values @ weights + absent).argmax(axis=1)].sum()

    tuned = far if count_errors(far) < _CLEAR_GAIN * count_errors(near) else near
    best = min(np.where(free, tuned.round(3), initial), initial, key=count_errors)
    return dict(zip(start, best.tolist(), strict=True))


def _descend(
    values: np.ndarray,
    errors: np.ndarray,
    absent: np.ndarray,
    initial: np.ndarray,
    free: np.ndarray,
    floor: np.ndarray,
    caution: float,
) -> np.ndarray:
    """The count of errors is a staircase with many false minima.

    So what is minimised is its expectation under a softmax over each list, by Adam. The softmax's sharpness
    is learned too.
    """
    point = np.append(initial, 0.5)  # the weights, and the log of the sharpness
    mean, square = np.zeros((2, len(point)))
    for step in range(_STEPS):
        totals = values @ point[:-1]
        logits = np.exp(point[-1]) * totals + absent
        chance = np.exp(logits - logits.max(axis=1, keepdims=True))
        chance /= chance.sum(axis=1, keepdims=True)
        pull = chance * (errors - (chance * errors).sum(axis=1, keepdims=True))
        gradient = np.append(np.tensordot(pull, values, 2) * free, (pull * totals).sum())
        gradient[:-1] += caution * (point[:-1] - initial)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        point -= _RATE * (1 - step / _STEPS) * mean / (np.sqrt(square) + 1e-6)
        point = np.append(np.where(free, np.maximum(point[:-1], floor), initial), min(point[-1], _SHARPEST))
    return point[:-1]
