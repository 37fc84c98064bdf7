"""What the audio says of each path through a lattice: its score over many alignments, and its times."""

import numpy as np

from rehear.kernels import kernel, lean_kernel
from rehear.search.tokens import NONE
from rehear.text.units import BLANK

_REACH = 8  # trellis states, on either side of the alignment that the search found


@kernel
def sum_alignments(
    probs: np.ndarray, arcs: np.ndarray, trails: np.ndarray, steps: np.ndarray, stops: np.ndarray
) -> np.ndarray:
    """For each path from `best_paths`: the log probability, and the expected count of blank frames."""
    frames = len(probs)
    units, onsets = np.empty(2 * frames + 5, np.uint32), np.empty(frames + 1, np.int64)
    work, sums = np.empty((2, len(units))), np.empty((len(stops), 2))
    for path in range(len(stops)):
        units[:], work[:], count = BLANK, 0, 0
        for step in range(stops[path] - 1, (stops[path - 1] if path else 0) - 1, -1):
            trail = arcs[steps[step]].trail
            while trail != NONE:  # from the last unit to the first
                count += 1
                units[-2 * count], onsets[-1 - count] = trails[trail].unit, trails[trail].frame
                trail = trails[trail].before
        onsets[-1] = frames
        sums[path] = _forward(probs, units[-2 * count - 3 :], onsets[-1 - count :], work[0], work[1])
    return sums


@lean_kernel
def _forward(
    probs: np.ndarray, units: np.ndarray, onsets: np.ndarray, mass: np.ndarray, blanks: np.ndarray
) -> tuple[float, float]:
    """The CTC forward algorithm in a band, which takes linear time. Two unused states precede the real ones.

    `blanks` is `mass` with each alignment weighted by its blank frames.
    """
    mass[2], log_scale, begun, last, low = 1, 0.0, 0, len(units) - 1, 2
    for frame in range(len(probs)):
        begun += onsets[begun] == frame
        left_behind, low = low, max(2 * begun + 1 - _REACH, 2)
        row, high, total = probs[frame], min(2 * begun + 1 + _REACH, last), 0.0
        for index in range(high, low - 1, -1):
            stay, step, skip = np.uint64(index), np.uint64(index - 1), np.uint64(index - 2)
            may_skip, emitted = units[stay] != units[skip], row[units[stay]]
            arriving = (mass[stay] + mass[step] + may_skip * mass[skip]) * emitted
            counted = (blanks[stay] + blanks[step] + may_skip * blanks[skip]) * emitted
            mass[stay], blanks[stay] = arriving, counted + (units[stay] == BLANK) * arriving
            total += arriving
        for index in range(left_behind, low):
            mass[index] = blanks[index] = 0
        if 0 < total < 1e-20:
            log_scale += np.log(total)
            for index in range(low, high + 1):
                mass[index], blanks[index] = mass[index] / total, blanks[index] / total
    total = max(mass[last] + mass[last - 1], 1e-300)
    return log_scale + np.log(total), (blanks[last] + blanks[last - 1]) / total


@kernel
def time_arcs(probs: np.ndarray, arcs: np.ndarray, trails: np.ndarray, silent: int) -> np.ndarray:
    """Each arc's first frame, and the frame after its last. The unit `silent` is a delimiter by itself."""
    times = np.zeros((len(arcs), 2), np.int64)
    for index in range(len(arcs)):
        trail = arcs[index].trail
        if trail != NONE:
            unit, end = trails[trail].unit, trails[trail].frame + 1
            while end < len(probs) and probs[end, unit] > 0.5:
                end += 1
            times[index, 1] = end
        while trail != NONE:
            if trails[trail].unit != silent:
                times[index, 0] = trails[trail].frame
            trail = trails[trail].before
    return times
