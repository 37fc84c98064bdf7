"""All that a search walks: the lexicon's tree, the spellings outside it, and a tree of a user's phrases.

One range of numbers names the places in all three. The lexicon's nodes come first. Where units spell, the
vocabulary is open: a word that leaves the tree goes on in the states of the spelling model, counted from the
tree's end, and becomes <unk>. The phrases' nodes are counted from IN_PHRASE.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rehear.kernels import inlined_kernel, lean_kernel
from rehear.ngram.model import NgramModel, Trie, advance, start_state
from rehear.ngram.spelling import Spelling, unknown_correction, unseen_offset
from rehear.search.alphabet import DELIMITER, Alphabet, UnitSymbols
from rehear.search.tree import ENTRY, NOWHERE, ROOT, Tree, build_tree, descend
from rehear.text.vocabulary import END, UNKNOWN

IN_PHRASE = 1 << 30


class Outside(NamedTuple):
    letters: Trie  # the spelling model
    letter: np.ndarray  # int32 [symbols]: that model's id for each
    state: np.ndarray  # int32 [nodes]: that model's state, and
    score: np.ndarray  # float32 [nodes]: the unigram score of the letters so far, as an unknown word
    context_free: float  # the part of that score for which the n-gram's <unk> will stand


class Graph(NamedTuple):
    units: UnitSymbols
    lexicon: Tree
    outside: Outside
    lm: Trie


def build_graph(
    names: Sequence[str], ways: Sequence[Sequence[str]], alphabet: Alphabet, lm: NgramModel
) -> Graph:
    """`ways` holds each word's paths. An entry's source is its word's place among the `names`."""
    paths = [path for each in ways for path in each if path]
    source = np.array([word for word, each in enumerate(ways) for path in each if path], np.int64)
    words = np.array(lm.vocabulary.encode(" ".join(names)), np.int32)
    entries, ids = np.zeros(len(paths), ENTRY), words[source]
    entries["source"], entries["first_word"], entries["stop_word"] = source, source, source + 1
    entries["identity"], entries["length"] = np.where(ids == UNKNOWN, len(lm.vocabulary) + source, ids), 1
    entries["lm_offset"] = np.where(ids == UNKNOWN, unseen_offset(lm.log_unigram), 0)
    entries["prior"] = lm.log_unigram[ids] + entries["lm_offset"]
    tree = build_tree(paths, entries, words, alphabet.spells)
    return Graph(alphabet.unit_symbols, tree, _open_up(tree, alphabet, lm), lm.trie)


def _open_up(tree: Tree, alphabet: Alphabet, lm: NgramModel) -> Outside:
    """This also raises the tree's lookahead, wherever an unknown word would do better than the known ones."""
    state, score = np.zeros(len(tree.symbol), np.int32), np.zeros(len(tree.symbol), np.float32)
    if not alphabet.spells:
        return Outside(lm.trie, state, state, score, 0.0)  # never read
    spelling, context_free = Spelling(lm.vocabulary), float(lm.log_unigram[UNKNOWN])
    letter = np.array([spelling.encode([name])[0] for name in alphabet.names], np.int32)
    state[1], score[1] = start_state(spelling.trie), context_free + unknown_correction(lm.log_unigram)
    outside = Outside(spelling.trie, letter, state, score, context_free)
    _spell_prefixes(tree, outside)
    np.maximum(tree.lookahead, score, out=tree.lookahead)
    return outside


@lean_kernel
def _spell_prefixes(tree: Tree, outside: Outside) -> None:
    for node in range(1, len(tree.symbol)):
        for child in range(tree.first_child[node], tree.first_child[node + 1]):
            score, state = advance(outside.letters, outside.state[node], outside.letter[tree.symbol[child]])
            outside.score[child], outside.state[child] = outside.score[node] + score, state


@inlined_kernel
def follow_word(graph: Graph, node: int, lookahead: float, unit: int) -> tuple[int, float]:
    """The place after `unit`, which may be NOWHERE, and its lookahead."""
    units, nodes = graph.units, len(graph.lexicon.symbol)
    for index in range(units.first[unit], units.first[unit + 1]):
        symbol = units.symbols[index]
        child = descend(graph.lexicon, node, symbol) if node < nodes else NOWHERE
        if child != NOWHERE:
            node, lookahead = child, graph.lexicon.lookahead[child]
        elif units.between_words != ROOT and node != ROOT and symbol != DELIMITER:
            lookahead, state = _spell_on(graph, node, lookahead, graph.outside.letter[symbol])
            node = nodes + state
        elif node != units.between_words or symbol != DELIMITER:  # a doubled delimiter is harmless
            node = NOWHERE
            break
    return node, lookahead


@inlined_kernel
def follow_phrase(units: UnitSymbols, phrases: Tree, node: int, unit: int) -> tuple[int, float]:
    """The same, from between words or from within a phrase."""
    node &= IN_PHRASE - 1
    for index in range(units.first[unit], units.first[unit + 1]):
        if node != NOWHERE:
            node = descend(phrases, node, units.symbols[index])
    return IN_PHRASE + node if node > units.between_words else NOWHERE, phrases.lookahead[node]


@inlined_kernel
def unknown_offset(graph: Graph, node: int, lookahead: float) -> float:
    """What adds to the n-gram's score of <unk>, for the word that ends here."""
    return _spell_on(graph, node, lookahead, END)[0] - graph.outside.context_free


@inlined_kernel
def _spell_on(graph: Graph, node: int, lookahead: float, letter: int) -> tuple[float, int]:
    outside = graph.outside
    state = node - len(outside.state)
    if state < 0:
        lookahead, state = outside.score[node], outside.state[node]
    score, state = advance(outside.letters, state, letter)
    return lookahead + score, state
