"""The CTC trellis (Graves et al. 2006, section 4), in log space.

A target of L units has 2 L + 1 states: a blank before, between and after the units. A path stays in its
state, moves to the next, or skips a blank that stands between two different units. A trellis is
[frames, states], and each cell scores the paths that end there, that frame's emission included.
"""

import numpy as np

from rehear.kernels import fast_kernel
from rehear.text.units import BLANK

IMPOSSIBLE = np.float32(-1e30)  # finite, so that differences are never NaN
_F = np.float32


def fewest_frames(target: np.ndarray) -> int:
    """One for each unit, and a blank between repeats."""
    return len(target) + int(np.count_nonzero(target[1:] == target[:-1]))


@fast_kernel
def state_units(target: np.ndarray) -> np.ndarray:
    units = np.full(2 * len(target) + 1, BLANK, np.uint32)
    units[1::2] = target
    return units


# Calls to the C library's exp and log would keep the loops below from being vectorised. These two series
# are good to float32 precision on the ranges that they get.
@fast_kernel
def _exp(x: np.float32) -> np.float32:
    """For x up to about 0."""
    y = max(x, _F(-20)) * _F(1 / 32)
    y = y * (
        _F(1) + y * (_F(1 / 2) + y * (_F(1 / 6) + y * (_F(1 / 24) + y * (_F(1 / 120) + y * _F(1 / 720)))))
    )
    for _ in range(3):
        y = y * (y + _F(2))  # squares 1 + y without losing a small y
    y = (y + _F(1)) * (y + _F(1))
    return y * y


@fast_kernel
def _log(x: np.float32) -> np.float32:
    """For x from 1 to 3."""
    z = (x - _F(1)) / (x + _F(1))
    square, series = z * z, _F(0)
    for power in range(19, 0, -2):
        series = series * square + _F(2 / power)
    return z * series


@fast_kernel
def fill_trellis(log_probs: np.ndarray, target: np.ndarray, summing: bool) -> np.ndarray:
    """The forward algorithm if `summing` over paths; otherwise Viterbi, which keeps the best."""
    units = state_units(target)
    states = len(units)
    skip_cost = np.full(states, IMPOSSIBLE)
    for state in range(3, states, 2):
        if units[state] != units[state - 2]:
            skip_cost[state] = 0
    trellis = np.empty((len(log_probs), states), np.float32)
    before = np.full(states + 2, IMPOSSIBLE)  # the last row, after two cells of margin
    before[2] = 0
    for frame in range(len(log_probs)):
        row, emitted = trellis[frame], log_probs[frame]
        for state in range(states):
            stay, step, skip = before[state + 2], before[state + 1], before[state] + skip_cost[state]
            high, low = max(stay, step), min(stay, step)
            best = max(high, skip)
            row[state] = (
                best + _log(_F(1) + _exp(low - best) + _exp(min(high, skip) - best)) if summing else best
            )
        for state in range(states):
            row[state] = before[state + 2] = row[state] + max(emitted[units[state]], IMPOSSIBLE)
    return trellis


@fast_kernel
def _total(trellis: np.ndarray) -> float:
    """A path ends in the last unit or in the blank after it."""
    last = trellis[-1]
    total = np.logaddexp(last[-1], last[-2]) if len(last) > 1 else last[-1]
    return float(total if total > IMPOSSIBLE / 2 else IMPOSSIBLE)


def log_likelihood(log_probs: np.ndarray, target: np.ndarray) -> float:
    """log P(target), summed over all alignments to `log_probs`, which is [frames, units]."""
    if len(log_probs) == 0:
        return -np.inf if len(target) else 0.0
    total = _total(fill_trellis(log_probs, target, True))
    return total if total > IMPOSSIBLE else -np.inf


def best_path(log_probs: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, float]:
    """The state at each frame, and the path's log probability. The target must fit the frames."""
    trellis, units = fill_trellis(log_probs, target, False), state_units(target)
    path = np.empty(len(trellis), np.int64)
    latest, earliest = len(units) - 1, len(units) - 2
    for frame in reversed(range(len(trellis))):
        earliest = max(earliest, 0)
        latest = path[frame] = earliest + int(trellis[frame, earliest : latest + 1].argmax())
        earliest = latest - (2 if latest >= 2 and units[latest] != units[latest - 2] else 1)
    return path, float(trellis[-1, path[-1]])


@fast_kernel
def add_occupancy(log_probs: np.ndarray, target: np.ndarray, occupancy: np.ndarray) -> float:
    """Return log P(target), and add its gradient, each unit's posterior at each frame, to `occupancy`."""
    forward = fill_trellis(log_probs, target, True)
    backward = fill_trellis(log_probs[::-1].copy(), target[::-1].copy(), True)  # the same, mirrored
    total, units = _F(_total(forward)), state_units(target)
    frames, states = forward.shape
    for frame in range(frames):
        ahead, behind = forward[frame], backward[frames - 1 - frame]
        emitted, posterior = log_probs[frame], occupancy[frame]
        least = emitted.min() - 12
        for state in range(states):
            joint = ahead[state] + behind[np.uint32(states - 1 - state)] - total  # has the emission twice
            if joint > least:  # true of a few states around the likely paths
                posterior[units[state]] += np.exp(joint - emitted[units[state]])
    return float(total)
