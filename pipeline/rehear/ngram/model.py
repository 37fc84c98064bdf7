"""A back-off n-gram as flat arrays, queried as (state, word) -> (score, state).

Every n-gram is a node of a trie. Node 0 is the empty context, and word w's unigram is node w + 1. Nodes are
sorted by length, then by parent, then by word, so a node's children are neighbours. A state is the node of
the longest context that still matters. Scores are natural logs.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rehear.formats.arrays import load_arrays, save_arrays
from rehear.kernels import inlined_kernel, kernel
from rehear.text.vocabulary import END, START, Vocabulary

ABSENT = -1


class Trie(NamedTuple):
    word: np.ndarray  # int32 [nodes]: the n-gram's last word
    suffix: np.ndarray  # int32 [nodes]: the longest listed n-gram that ends this one
    log_prob: np.ndarray  # float32 [nodes]
    first_child: np.ndarray  # int32 [contexts + 1]; the contexts are the nodes below the top order
    backoff: np.ndarray  # float32 [contexts]


@dataclass(frozen=True)
class NgramModel:
    trie: Trie
    vocabulary: Vocabulary
    order: int

    @property
    def log_unigram(self) -> np.ndarray:
        return self.trie.log_prob[1 : len(self.vocabulary) + 1]


def unigram_model(vocabulary: Vocabulary, log_probs: np.ndarray) -> NgramModel:
    words = len(vocabulary)
    trie = Trie(
        word=np.append(np.int32(0), np.arange(words, dtype=np.int32)),
        suffix=np.zeros(words + 1, np.int32),
        log_prob=np.append(np.float32(0), log_probs.astype(np.float32)),
        first_child=np.array([1, words + 1], np.int32),
        backoff=np.zeros(1, np.float32),
    )
    return NgramModel(trie, vocabulary, 1)


def level_starts(model: NgramModel) -> list[int]:
    """The first node of each length from 1, and then the count of nodes."""
    starts = [1]
    for _ in range(model.order):
        starts.append(int(model.trie.first_child[starts[-1]]))
    return starts


@inlined_kernel
def find_child(trie: Trie, node: int, word: int) -> int:
    child = int(word + 1)
    if node:
        child, size = int(trie.first_child[node]), trie.first_child[node + 1] - trie.first_child[node]
        while size > 1:  # a binary search with no branch to mispredict
            half = size >> 1
            child += half * (trie.word[child + half] <= word)
            size -= half
        if size == 0 or trie.word[child] != word:
            child = ABSENT
    return child


@inlined_kernel
def advance(trie: Trie, state: int, word: int) -> tuple[float, int]:
    score, context = 0.0, int(state)
    node = find_child(trie, context, word)
    while node == ABSENT:
        score += trie.backoff[context]
        context = int(trie.suffix[context])
        node = find_child(trie, context, word)
    score += trie.log_prob[node]
    while node >= len(trie.backoff) or (
        node and trie.first_child[node] == trie.first_child[node + 1] and trie.backoff[node] == 0
    ):
        node = int(trie.suffix[node])
    return score, node


@kernel
def start_state(trie: Trie) -> int:
    return START + 1 if len(trie.backoff) > 1 else 0


@kernel
def score_corpus(trie: Trie, corpus: np.ndarray) -> np.ndarray:
    """The log probability of each token, sentence ends included."""
    scores = np.empty(len(corpus))
    state = start_state(trie)
    for position, word in enumerate(corpus):
        scores[position], state = advance(trie, state, word)
        if word == END:
            state = start_state(trie)
    return scores


@kernel
def score_fragments(trie: Trie, corpus: np.ndarray) -> np.ndarray:
    """The log probability of each sentence's words, as if nothing were known of what stands around them."""
    scores, sentence, state = np.zeros(np.count_nonzero(corpus == END)), 0, 0
    for word in corpus:
        if word == END:
            sentence, state = sentence + 1, 0
        else:
            score, state = advance(trie, state, word)
            scores[sentence] += score
    return scores


def save_ngram(path: Path, model: NgramModel) -> None:
    arrays = model.trie._asdict() | {"vocabulary": model.vocabulary.to_array()}
    save_arrays(path, "n-gram", arrays, {"order": model.order})


def load_ngram(path: Path) -> NgramModel:
    arrays, settings = load_arrays(path, "n-gram")
    vocabulary = Vocabulary.from_array(arrays.pop("vocabulary"))
    return NgramModel(Trie(**arrays), vocabulary, settings["order"])
