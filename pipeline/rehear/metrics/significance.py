"""How far an error rate can be trusted. Utterances are the units of chance (Bisani and Ney 2004)."""

from dataclasses import dataclass

import numpy as np

_DRAWS = 2000


@dataclass(frozen=True)
class Comparison:
    difference: float  # in points of WER: this system's, less the other's
    interval: tuple[float, float]
    p_value: float  # two-sided


def bootstrap_interval(errors: np.ndarray, words: np.ndarray) -> tuple[float, float]:
    """The middle 95% of the error rates of resampled sets, in percent."""
    kinds, counts = np.unique(np.stack([errors, words], axis=1), axis=0, return_counts=True)
    totals = np.random.default_rng(0).multinomial(len(errors), counts / len(errors), _DRAWS) @ kinds
    low, high = np.percentile(100 * totals[:, 0] / np.maximum(totals[:, 1], 1), [2.5, 97.5]).tolist()
    return low, high


def compare(errors: np.ndarray, other_errors: np.ndarray, words: np.ndarray) -> Comparison:
    """A paired test. Between equal systems, each utterance's difference could have either sign."""
    differences = errors - other_errors
    sizes, counts = np.unique(np.abs(differences), return_counts=True)
    flipped = (2 * np.random.default_rng(0).binomial(counts, 0.5, (5 * _DRAWS, len(counts))) - counts) @ sizes
    as_large = np.count_nonzero(np.abs(flipped) >= abs(differences.sum()))
    difference = float(100 * differences.sum() / max(words.sum(), 1))
    return Comparison(difference, bootstrap_interval(differences, words), (as_large + 1) / (len(flipped) + 1))
