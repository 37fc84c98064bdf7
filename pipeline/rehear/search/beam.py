"""Frame-by-frame beam search through the graph, which leaves a word lattice.

A token is a hypothesis. Where tokens merge at a word's end, the losers stay in the lattice, as further arcs
into the winner's junction. Junctions are numbered in time order: 0 is the start, and the highest is the end.

A token's score is its best path's acoustic score, less that of the best units, plus the weighted n-gram
score, lookahead and bias, plus the bonus for each word and phrase begun. An arc's score is its whole path's.
A phrase is boosted through its lookahead, so a token that does not finish it dies with its boost.
"""

from typing import NamedTuple

import numpy as np

from rehear.kernels import inlined_kernel, kernel, lean_kernel
from rehear.ngram.model import advance, start_state
from rehear.search.graph import IN_PHRASE, Graph, follow_phrase, follow_word, unknown_offset
from rehear.search.tokens import BINS, NONE, SLOT, TOKEN, find_slot, prune, recombine
from rehear.search.tree import NOWHERE, ROOT, Tree
from rehear.text.units import BLANK
from rehear.text.vocabulary import END, UNKNOWN

TRAIL = np.dtype([("unit", np.int32), ("frame", np.int32), ("before", np.int32)])
ARC = np.dtype(
    [
        ("source", np.int32),
        ("target", np.int32),
        ("entry", np.int32),  # its source, plus IN_PHRASE for a phrase; or SPELT, or ENDING
        ("identity", np.int32),
        ("trail", np.int32),
        ("score", np.float32),
        ("lm", np.float32),  # of this entry alone, unweighted
    ]
)
SPELT, ENDING = -1, -2
_BROKEN_OFF = -1000.0  # an ending inside a word is a last resort


class Search(NamedTuple):
    beam: int
    margin: float
    lm_weight: float
    word_bonus: float
    blank_penalty: float = 0.0
    unknown_bonus: float = 0.0
    bias_weight: float = 0.0


@kernel
def search_lattice(
    log_probs: np.ndarray, graph: Graph, phrases: Tree, search: Search
) -> tuple[np.ndarray, np.ndarray]:
    """The arcs and the trails."""
    (frames, units), room = log_probs.shape, 2 * search.beam  # half of the room is for the ends of words
    tokens, candidates = np.empty(room, TOKEN), np.empty(2 * room * (units + 1), TOKEN)
    trails, arcs = np.empty(frames * search.beam, TRAIL), np.empty(frames * search.beam + room, ARC)
    slots, counts = np.zeros(1 << int(np.log2(room) + 2), SLOT), np.empty(BINS + 1, np.int64)
    scores, ranked = np.empty(units, np.float32), np.empty(units, np.int32)
    arc_count, trail_count = _run(
        log_probs, graph, phrases, search, tokens, candidates, slots, counts, scores, ranked, trails, arcs
    )
    return arcs[:arc_count], trails[:trail_count]


@lean_kernel
def _run(
    log_probs: np.ndarray,
    graph: Graph,
    phrases: Tree,
    search: Search,
    tokens: np.ndarray,
    candidates: np.ndarray,
    slots: np.ndarray,
    counts: np.ndarray,
    scores: np.ndarray,
    ranked: np.ndarray,
    trails: np.ndarray,
    arcs: np.ndarray,
) -> tuple[int, int]:
    first = tokens[0]
    first.score, first.lookahead, first.node = 0, 0, graph.units.between_words
    first.state, first.unit, first.junction, first.trail = start_state(graph.lm), BLANK, 0, NONE
    alive, trail_count, arc_count, junctions, margin, resting = 1, 0, 0, 1, search.margin, True

    for frame in range(1, len(log_probs) + 1):
        likely = _rank_units(log_probs[frame - 1], graph, search, scores, ranked)
        if resting and not likely:  # surely one more blank, which changes nothing
            continue
        found, best = _extend(
            tokens[:alive], scores, ranked[:likely], graph, phrases, search, margin, candidates
        )
        kept, margin = prune(candidates[:found], best, search.beam, search.margin, counts)
        alive, resting = recombine(candidates[:kept], tokens, slots, frame), True
        for token in tokens[:alive]:
            resting &= token.unit == BLANK
            if token.moved:
                step = trails[trail_count]
                step.unit, step.frame, step.before = token.unit, frame - 1, token.trail
                token.trail, trail_count = trail_count, trail_count + 1
        space = arcs[arc_count : arc_count + search.beam]
        alive, added, junctions = _end_words(
            tokens, alive, slots, frame, space, junctions, best - margin, graph, phrases, search
        )
        arc_count += added

    for index in range(alive):
        token, arc = tokens[index], arcs[arc_count + index]
        whole = token.node <= graph.units.between_words
        arc.source, arc.target, arc.entry, arc.identity = token.junction, junctions, ENDING, END
        arc.trail, arc.lm = token.trail if whole else NONE, advance(graph.lm, token.state, END)[0]
        arc.score = token.score + search.lm_weight * arc.lm + (0 if whole else _BROKEN_OFF)
    return arc_count + alive, trail_count


@inlined_kernel
def _rank_units(row: np.ndarray, graph: Graph, search: Search, scores: np.ndarray, ranked: np.ndarray) -> int:
    """Fill `scores` relative to the best, and `ranked` with the units within the margin, likeliest first."""
    top, count = row[BLANK] - search.blank_penalty, 0
    for unit in range(BLANK + 1, len(row)):
        top = max(top, row[unit])
    scores[BLANK] = max(row[BLANK] - search.blank_penalty - top, _BROKEN_OFF)
    for unit in range(BLANK + 1, len(row)):
        scores[unit] = row[unit] - top
        if scores[unit] >= -search.margin and graph.units.first[unit] < graph.units.first[unit + 1]:
            place, count = count, count + 1
            while place and scores[ranked[place - 1]] < scores[unit]:
                ranked[place], place = ranked[place - 1], place - 1
            ranked[place] = unit
    return count


@inlined_kernel
def _extend(
    tokens: np.ndarray,
    scores: np.ndarray,
    ranked: np.ndarray,
    graph: Graph,
    phrases: Tree,
    search: Search,
    margin: float,
    candidates: np.ndarray,
) -> tuple[int, float]:
    """Fill `candidates` with each token's ways through one frame. Returns their count and best score."""
    best, found, between_words = -np.inf, 0, graph.units.between_words
    for token in tokens:
        best = max(best, token.score + max(scores[BLANK], scores[token.unit]))
    for token in tokens:
        for unit in ranked:
            if token.score + scores[unit] < best - margin:
                break
            if unit == token.unit:
                continue
            # Between words, a token may go on into both trees.
            for in_phrase in range(token.node >= IN_PHRASE, 1 + (not between_words < token.node < IN_PHRASE)):
                if in_phrase:
                    node, lookahead = follow_phrase(graph.units, phrases, token.node, unit)
                else:
                    node, lookahead = follow_word(graph, token.node, float(token.lookahead), unit)
                score = token.score + scores[unit] + search.lm_weight * (lookahead - token.lookahead)
                if token.node <= between_words < node:
                    score += search.word_bonus
                if node != NOWHERE and score >= best - margin:
                    candidates[found] = token
                    new = candidates[found]
                    new.score, new.lookahead, new.node, new.unit, new.moved = (
                        score,
                        lookahead,
                        node,
                        unit,
                        True,
                    )
                    found, best = found + 1, max(best, new.score)
        for repeat in range(1 + (token.unit != BLANK)):
            candidates[found] = token
            new = candidates[found]
            new.unit, new.moved = token.unit if repeat else BLANK, False
            new.score += scores[new.unit]
            found, best = found + (new.score >= best - margin), max(best, new.score)
    return found, best


@inlined_kernel
def _end_words(
    tokens: np.ndarray,
    alive: int,
    slots: np.ndarray,
    frame: int,
    arcs: np.ndarray,
    junctions: int,
    cutoff: float,
    graph: Graph,
    phrases: Tree,
    search: Search,
) -> tuple[int, int, int]:
    """Where a token has just completed an entry, add one back at the root. Returns the three new counts."""
    added, first_junction = 0, junctions
    for token in tokens[:alive]:
        if not token.moved or token.node <= graph.units.between_words:
            continue
        base = token.node & IN_PHRASE
        tree, node = phrases if base else graph.lexicon, token.node - base
        first, stop = 0, 0
        if node < len(tree.symbol):
            first, stop = tree.first_entry[node], tree.first_entry[node + 1]
        spelt = first == stop and not base and graph.units.between_words != ROOT
        for index in range(first, stop + spelt):
            if added == len(arcs):
                break
            arc = arcs[added]
            if spelt:
                lm_score, state = advance(graph.lm, token.state, UNKNOWN)
                lm_score += unknown_offset(graph, node, float(token.lookahead))
                arc.entry, arc.identity, bonus = SPELT, UNKNOWN, search.unknown_bonus
            else:
                entry = tree.entries[index]
                lm_score, state = float(entry.lm_offset), token.state
                for word in tree.words[entry.first_word : entry.stop_word]:
                    word_score, state = advance(graph.lm, state, word)
                    lm_score += word_score
                arc.entry, arc.identity = base + entry.source, entry.identity
                bonus = search.word_bonus * (entry.length - 1) + search.bias_weight * entry.bias
            score = token.score + search.lm_weight * (lm_score - token.lookahead) + bonus
            if score < cutoff:
                continue
            slot = slots[find_slot(slots, frame, tokens, ROOT, state, token.unit)]
            if slot.frame != frame:
                slot.frame, slot.token, new = frame, alive, tokens[alive]
                new.score, new.lookahead, new.node, new.state = -np.inf, 0, ROOT, state
                new.unit, new.junction, new.moved = token.unit, NONE, False
                alive += 1
            ended = tokens[slot.token]
            if ended.junction < first_junction:
                if score <= ended.score:  # the same word, ended a frame earlier
                    continue
                ended.junction, ended.trail = junctions, NONE
                junctions += 1
            ended.score = max(ended.score, score)
            arc.source, arc.target, arc.trail = token.junction, ended.junction, token.trail
            arc.score, arc.lm = score, lm_score
            added += 1
    return alive, added, junctions
