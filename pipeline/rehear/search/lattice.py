"""The best distinct word sequences in a lattice from `search_lattice`."""

from typing import NamedTuple

import numpy as np

from rehear.kernels import kernel
from rehear.search.tokens import NONE
from rehear.text.vocabulary import UNKNOWN

# A path to a junction: its last arc, the path before that, and how far it falls short of the best one there.
_PATH = np.dtype([("shortfall", np.float64), ("words", np.int64), ("arc", np.int32), ("before", np.int32)])


class _Weighed(NamedTuple):
    best_in: np.ndarray  # for each junction, the arcs before and after it on its best path
    best_out: np.ndarray
    through: np.ndarray  # for each arc, how far its best path falls short of the best of all
    useful: np.ndarray  # the arcs for which that is within the margin


def best_paths(
    arcs: np.ndarray, trails: np.ndarray, count: int, exact: int, margin: float
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` paths: their arcs back to back, and where each path's arcs stop.

    The first `exact` are the very best. The rest are detours from the best one.
    """
    weighed = _weigh_arcs(arcs, margin)
    paths, hashes = _very_best(arcs, trails, weighed, min(exact, count))
    if len(paths) == exact < count:
        nearest = weighed.useful[np.argsort(weighed.through[weighed.useful], kind="stable")]
        paths += _detours(arcs, trails, weighed, nearest, hashes, count)
    return np.concatenate(paths), np.cumsum([len(path) for path in paths])


@kernel
def _very_best(
    arcs: np.ndarray, trails: np.ndarray, weighed: _Weighed, count: int
) -> tuple[list[np.ndarray], np.ndarray]:
    """And the hash of each one's words."""
    end, useful = arcs[-1].target, 1
    first_in, next_in = np.full(end + 1, NONE), np.full(len(arcs), NONE)  # linked lists of incoming arcs
    for arc in weighed.useful[::-1]:
        useful += first_in[arcs[arc].target] == NONE
        next_in[arc], first_in[arcs[arc].target] = first_in[arcs[arc].target], arc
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
                    shortfall = (
                        paths[before].shortfall + arcs[weighed.best_in[junction]].score - arcs[arc].score
                    )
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
    lasts = np.arange(first_path[end], first_path[end + 1])
    return [_trace_back(paths, last) for last in lasts], np.array([paths[last].words for last in lasts])


@kernel
def _detours(
    arcs: np.ndarray,
    trails: np.ndarray,
    weighed: _Weighed,
    nearest: np.ndarray,
    hashes: np.ndarray,
    count: int,
) -> list[np.ndarray]:
    """The best path through each of the `nearest` arcs in turn, where its words are new, to `count` in all.

    The best paths of a long utterance only combine the same few doubts. These each bring up another.
    """
    paths, seen = [], list(hashes)
    walked, steps = np.zeros(len(arcs), np.bool_), np.empty(2 * len(weighed.best_in), np.int32)
    for arc in nearest:
        if walked[arc] or len(seen) == count:
            continue
        first = last = len(weighed.best_in)
        steps[first] = arc
        while arcs[steps[first]].source:
            steps[first - 1] = weighed.best_in[arcs[steps[first]].source]
            first -= 1
        while weighed.best_out[arcs[steps[last]].target] != NONE:
            steps[last + 1] = weighed.best_out[arcs[steps[last]].target]
            last += 1
        words = 0
        for step in steps[first : last + 1]:
            walked[step] = True
            words = _hash_word(words, arcs[step].identity, arcs[step].trail, trails)
        if words not in seen:
            seen.append(words)
            paths.append(steps[first : last + 1].copy())
    return paths


@kernel
def _weigh_arcs(arcs: np.ndarray, margin: float) -> _Weighed:
    junctions = arcs[-1].target + 1
    best_in, best_out = np.full(junctions, NONE), np.full(junctions, NONE)
    for index, arc in enumerate(arcs):
        if best_in[arc.target] == NONE or arc.score > arcs[best_in[arc.target]].score:
            best_in[arc.target] = index
    shortfall, through = np.full(junctions, np.inf), np.empty(len(arcs))
    shortfall[-1] = 0
    for index in range(len(arcs) - 1, -1, -1):
        arc = arcs[index]
        through[index] = shortfall[arc.target] + arcs[best_in[arc.target]].score - arc.score
        if through[index] < shortfall[arc.source]:
            shortfall[arc.source], best_out[arc.source] = through[index], index
    return _Weighed(best_in, best_out, through, np.flatnonzero(through <= margin))


@kernel
def _hash_word(so_far: int, word: int, trail: int, trails: np.ndarray) -> int:
    while word == UNKNOWN and trail != NONE:  # unknown words differ by their spelling
        so_far, trail = so_far * 0x2545F4914F6CDD1D + trails[trail].unit, trails[trail].before
    return so_far * 0x5851F42D4C957F2D + word + 1


@kernel
def _trace_back(paths: np.ndarray, path: int) -> np.ndarray:
    arcs = []
    while path:
        arcs.append(paths[path].arc)
        path = paths[path].before
    return np.array(arcs[::-1], np.int32)
