"""The best distinct word sequences in a lattice from `search_lattice`."""

import numpy as np

from rehear.kernels import kernel
from rehear.search.tokens import NONE
from rehear.text.vocabulary import UNKNOWN

# A path to a junction: its last arc, the path before that, and how far it falls short of the best one there.
_PATH = np.dtype([("shortfall", np.float64), ("words", np.int64), ("arc", np.int32), ("before", np.int32)])


@kernel
def best_paths(
    arcs: np.ndarray, trails: np.ndarray, count: int, margin: float
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` paths, best first: their arcs back to back, and where each path's arcs stop."""
    end = arcs[-1].target
    best, first_in, next_in = _index_useful_arcs(arcs, margin)
    useful = 1
    for junction in range(end + 1):
        useful += first_in[junction] != NONE
    paths = np.zeros(useful * count, _PATH)  # path 0 is the empty one
    first_path = np.ones(end + 2, np.int32)
    first_path[0] = 0
    taken = np.zeros(len(arcs), np.int32)  # how many of its source's paths an arc has extended
    for junction in range(1, end + 1):
        start = stop = first_path[junction]
        while stop - start < count:  # merge the sorted lists of the incoming arcs
            least, chosen, arc = np.inf, NONE, first_in[junction]
            while arc != NONE:
                before = first_path[arcs[arc].source] + taken[arc]
                if before < first_path[arcs[arc].source + 1]:
                    shortfall = paths[before].shortfall + best[junction] - arcs[arc].score
                    if shortfall < least:
                        least, chosen = shortfall, arc
                arc = next_in[arc]
            if chosen == NONE:
                break
            path = paths[stop]
            path.shortfall, path.arc, path.before = (
                least,
                chosen,
                first_path[arcs[chosen].source] + taken[chosen],
            )
            path.words = _hash_word(
                paths[path.before].words, arcs[chosen].identity, arcs[chosen].trail, trails
            )
            taken[chosen] += 1
            twin = start
            while paths[twin].words != path.words:
                twin += 1
            stop += twin == stop
        first_path[junction + 1] = stop
    return _trace_back(paths, first_path[end], first_path[end + 1], useful)


@kernel
def _index_useful_arcs(arcs: np.ndarray, margin: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each junction's best score, and a linked list of its incoming arcs on paths within `margin`."""
    junctions = arcs[-1].target + 1
    best, shortfall = np.full(junctions, -np.inf), np.full(junctions, np.inf)
    for arc in arcs:
        best[arc.target] = max(best[arc.target], arc.score)
    first_in, next_in = np.full(junctions, NONE), np.full(len(arcs), NONE)
    shortfall[-1] = 0
    for index in range(len(arcs) - 1, -1, -1):
        arc = arcs[index]
        through = shortfall[arc.target] + best[arc.target] - arc.score
        if through <= margin:
            shortfall[arc.source] = min(shortfall[arc.source], through)
            next_in[index], first_in[arc.target] = first_in[arc.target], index
    return best, first_in, next_in


@kernel
def _hash_word(so_far: int, word: int, trail: int, trails: np.ndarray) -> int:
    while word == UNKNOWN and trail != NONE:  # unknown words differ by their spelling
        so_far, trail = so_far * 0x2545F4914F6CDD1D + trails[trail].unit, trails[trail].before
    return so_far * 0x5851F42D4C957F2D + word + 1


@kernel
def _trace_back(paths: np.ndarray, first: int, stop: int, longest: int) -> tuple[np.ndarray, np.ndarray]:
    arcs, stops = np.empty((stop - first) * longest, np.int32), np.empty(stop - first, np.int64)
    free = len(arcs)
    for rank in range(stop - first - 1, -1, -1):
        stops[rank], path = free, first + rank
        while path:
            free -= 1
            arcs[free], path = paths[path].arc, paths[path].before
    for rank in range(len(stops)):
        stops[rank] -= free
    return arcs[free:], stops
