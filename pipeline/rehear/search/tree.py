"""A prefix tree of symbols, whose paths end in entries: the lexicon's words, or a user's phrases."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rehear.kernels import inlined_kernel, kernel
from rehear.search.alphabet import DELIMITER

ROOT = 0
NOWHERE = -1
ENTRY = np.dtype(
    [
        ("source", np.int32),  # its place in the list that the tree was built from
        ("identity", np.int32),  # the same for entries that give the same text
        ("first_word", np.int32),  # with `stop_word`, a slice of `Tree.words`
        ("stop_word", np.int32),
        ("length", np.int32),  # in words of text
        ("lm_offset", np.float32),  # adds to the n-gram's score, where that is for a stand-in
        ("bias", np.float32),
        ("prior", np.float32),  # the score without context, offset and bias included
    ]
)


class Tree(NamedTuple):
    """Nodes are sorted by depth and then by path, so children are neighbours."""

    symbol: np.ndarray  # int32 [nodes]: on the edge into the node
    first_child: np.ndarray  # int32 [nodes + 1]
    first_entry: np.ndarray  # int32 [nodes + 1]
    lookahead: np.ndarray  # float32 [nodes]: the best prior that can still be reached
    entries: np.ndarray  # ENTRY
    words: np.ndarray  # int32: what the n-gram sees of the entries


def build_tree(paths: Sequence[str], entries: np.ndarray, words: np.ndarray, spells: bool) -> Tree:
    """One entry for each path."""
    order = sorted(range(len(paths)), key=paths.__getitem__)
    lengths = np.fromiter(map(len, paths), np.int64, len(paths))[order]
    symbols = np.frombuffer(bytearray("".join([paths[index] for index in order]), "utf-32-le"), np.int32)
    symbol, parent, ends = _grow(symbols, lengths, spells)
    by_node = np.argsort(ends, kind="stable")
    entries, ends, nodes = (
        entries[np.array(order, np.int64)[by_node]],
        ends[by_node],
        np.arange(len(parent) + 1),
    )
    lookahead = np.full(len(parent), -np.inf, np.float32)
    np.maximum.at(lookahead, ends, entries["prior"])
    _pass_up(lookahead, parent)
    lookahead[: 1 + spells] = 0
    first_child, first_entry = np.searchsorted(parent, nodes), np.searchsorted(ends, nodes)
    return Tree(symbol, first_child.astype(np.int32), first_entry.astype(np.int32), lookahead, entries, words)


@kernel
def _grow(
    symbols: np.ndarray, lengths: np.ndarray, spells: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From sorted paths: each node's symbol and parent, and the node at which each path ends."""
    symbol, parent = np.full(len(symbols) + 2, DELIMITER, np.int32), np.full(len(symbols) + 2, ROOT, np.int32)
    parent[ROOT] = NOWHERE
    stops, reached, going = lengths.cumsum(), np.full(len(lengths), ROOT), np.arange(len(lengths))
    nodes, depth, left = 1 + spells, 0, len(going)
    while left:
        paths, left = going[:left], 0
        for path in paths:
            step = symbols[stops[path] - lengths[path] + depth]
            if parent[nodes - 1] != reached[path] or symbol[nodes - 1] != step:
                parent[nodes], symbol[nodes] = reached[path], step
                nodes += 1
            reached[path] = nodes - 1
            if depth + 1 < lengths[path]:
                going[left], left = path, left + 1
        depth += 1
    return symbol[:nodes].copy(), parent[:nodes], reached


@kernel
def _pass_up(scores: np.ndarray, parent: np.ndarray) -> None:
    """Give each node the best score at or below it."""
    for node in range(len(parent) - 1, ROOT, -1):
        scores[parent[node]] = max(scores[parent[node]], scores[node])


@inlined_kernel
def descend(tree: Tree, node: int, symbol: int) -> int:
    child, end = tree.first_child[node], tree.first_child[node + 1]
    while child < end and tree.symbol[child] < symbol:
        child += 1
    return child if child < end and tree.symbol[child] == symbol else NOWHERE
