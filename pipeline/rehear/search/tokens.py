"""The hypotheses that are alive in one frame of the search, and how they are thinned out."""

import numpy as np

from rehear.kernels import inlined_kernel, lean_kernel

NONE = -1
TOKEN = np.dtype(
    [
        ("score", np.float32),
        ("lookahead", np.float32),
        ("node", np.int32),  # its place in the graph
        ("state", np.int32),  # the n-gram's
        ("unit", np.int32),  # of the last frame
        ("junction", np.int32),  # where the current word began
        ("trail", np.int32),  # the current word's units
        ("moved", np.int32),  # whether `unit` is new in this frame, and not yet on the trail
    ]
)
SLOT = np.dtype([("frame", np.int32), ("token", np.int32)])  # of a hash table; free once its frame is past
BINS = 128


@lean_kernel
def prune(
    candidates: np.ndarray, best: float, beam: int, margin: float, counts: np.ndarray
) -> tuple[int, float]:
    """Move the best `beam` to the front, by a histogram. Returns their count and the margin now in force."""
    scale, last_bin, left = BINS / margin, BINS - 1, beam
    if len(candidates) > beam:
        for place in range(BINS + 1):
            counts[place] = 0
        for each in candidates:
            counts[int(min((best - each.score) * scale, BINS))] += 1
        last_bin = 0
        while last_bin < BINS - 1 and counts[last_bin] < left:
            left -= counts[last_bin]
            last_bin += 1
    kept = 0
    for each in candidates:
        place = int(min((best - each.score) * scale, BINS))
        candidates[kept] = each
        on_edge = (place == last_bin) & (left > 0)
        left, kept = left - on_edge, kept + ((place < last_bin) | on_edge)
    return kept, min((last_bin + 1) / scale + 1, margin)  # a little slack lets the margin widen again


@inlined_kernel
def find_slot(slots: np.ndarray, frame: int, tokens: np.ndarray, node: int, state: int, unit: int) -> int:
    """The slot that holds this token, or else the free one for it."""
    slot = (node * 0x9E3779B1 + state * 0x85EBCA77 + unit * 0xC2B2AE3D) >> 12 & (len(slots) - 1)
    while slots[slot].frame == frame:
        other = tokens[slots[slot].token]
        if other.node == node and other.state == state and other.unit == unit:
            break
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@lean_kernel
def recombine(candidates: np.ndarray, tokens: np.ndarray, slots: np.ndarray, frame: int) -> int:
    """Tokens that agree in place, n-gram state and last unit have the same future. The best one stays."""
    alive = 0
    for each in candidates:
        slot = slots[find_slot(slots, frame, tokens, each.node, each.state, each.unit)]
        if slot.frame != frame:
            slot.frame, slot.token, tokens[alive] = frame, alive, each
            alive += 1
        elif each.score > tokens[slot.token].score:
            tokens[slot.token] = each
    return alive
