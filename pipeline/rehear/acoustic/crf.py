"""The denominator of CTC-CRF (Xiang and Ou 2019): the score of all unit sequences under a bigram.

After each frame, a path is either within a unit or in the blanks that follow one. So there are two states
for each unit, and the blank's own number stands for the start. Probabilities are rescaled at each frame.
"""

from collections.abc import Iterable

import numpy as np

from rehear.kernels import summing_kernel
from rehear.text.units import BLANK

_NEGLIGIBLE = 1e-8  # a share of one frame's paths
_LEAST_LOG_PROB = -40  # so that no frame stops every path


def unit_bigram(targets: Iterable[np.ndarray], units: int) -> np.ndarray:
    """[units, units]: P(column | row), with Witten-Bell smoothing. The blank's row begins a target."""
    counts = np.zeros((units, units))
    for target in targets:
        np.add.at(counts, (np.append(BLANK, target)[:-1], target), 1)
    unigram = counts.sum(axis=0) + 1
    unigram[BLANK] = 0
    counts += (np.count_nonzero(counts, axis=1, keepdims=True) + 1) * unigram / unigram.sum()
    return (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)


def add_correction(bigram: np.ndarray, log_probs: np.ndarray, target: np.ndarray, out: np.ndarray) -> float:
    """Return what turns CTC's log P(target) into the CRF's, and add its gradient to `out`."""
    prior = np.log(bigram[np.append(BLANK, target)[:-1], target]).sum()
    return float(prior) - _subtract_occupancy(np.exp(np.maximum(log_probs, _LEAST_LOG_PROB)), bigram, out)


@summing_kernel
def _subtract_occupancy(probs: np.ndarray, bigram: np.ndarray, out: np.ndarray) -> float:
    """Return the log of the sum over all paths, and take each unit's posterior at each frame from `out`."""
    within, after, scales = _forward(probs, bigram)
    units = len(bigram)
    # The backward probabilities of both kinds of state.
    from_within, from_after = np.ones(units, np.float32), np.ones(units, np.float32)
    entering = np.empty(units, np.float32)
    for frame in range(len(probs) - 1, -1, -1):
        for unit in range(units):
            out[frame, unit] -= within[frame + 1, unit] * from_within[unit]
            out[frame, BLANK] -= after[frame + 1, unit] * from_after[unit]
            entering[unit] = probs[frame, unit] * scales[frame] * from_within[unit]
        for last in range(units):
            if within[frame, last] + after[frame, last] <= _NEGLIGIBLE:
                from_within[last] = from_after[last] = 0
                continue
            repeated, entering[last] = entering[last], 0
            onward = probs[frame, BLANK] * scales[frame] * from_after[last]
            for unit in range(units):
                onward += bigram[last, unit] * entering[unit]
            from_within[last], from_after[last] = onward + repeated, onward + repeated * bigram[last, last]
            entering[last] = repeated
    return -float(np.log(scales).sum())


@summing_kernel
def _forward(probs: np.ndarray, bigram: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The share of each state, [frames + 1, units] for either kind, and each frame's scale."""
    frames, units = probs.shape
    within, after = np.zeros((frames + 1, units), np.float32), np.zeros((frames + 1, units), np.float32)
    after[0, BLANK], scales = 1, np.empty(frames, np.float32)
    for frame in range(frames):
        inside, behind = within[frame + 1], after[frame + 1]
        for last in range(units):
            mass = within[frame, last] + after[frame, last]
            if mass > _NEGLIGIBLE:
                # A unit begins again only after a blank.
                same = inside[last] + within[frame, last] + after[frame, last] * bigram[last, last]
                for unit in range(units):
                    inside[unit] += mass * bigram[last, unit]
                inside[last], behind[last] = same, mass * probs[frame, BLANK]
        inside *= probs[frame]
        scales[frame] = 1 / (inside.sum() + behind.sum())
        inside *= scales[frame]
        behind *= scales[frame]
    return within, after, scales
