"""Runs the neural LM without torch, on quantised weights. The tests hold it to `lstmp.py`.

Sentences are merged into a prefix tree, so what the hypotheses of a list have in common is computed once. A
node is a word read after its parent's words. Nodes are sorted by depth, and one depth is one batch.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rehear.kernels import fast_kernel, kernel
from rehear.nlm.products import Matrix, add_product, pack
from rehear.nlm.quantise import SCALE
from rehear.nlm.traits import Traits
from rehear.text.vocabulary import END, START, Vocabulary

_F = np.float32
_SOFTMAX_ROWS = 48


class Layer(NamedTuple):
    from_input: Matrix
    from_output: Matrix
    project: Matrix
    bias: np.ndarray


class State(NamedTuple):
    """Of one layer, with a row for each node."""

    cells: np.ndarray
    outputs: np.ndarray


class Engine:
    """One engine may serve many threads."""

    def __init__(self, arrays: Mapping[str, np.ndarray], settings: Mapping[str, Any]) -> None:
        """Takes what `load_quantised` gives."""
        self._arrays, self._shape = arrays, settings["shape"]
        self.traits = Traits.from_settings(settings)
        self.vocabulary = Vocabulary.from_array(arrays["vocabulary"])
        self.log_unigram, self.bias = arrays["log_unigram"].astype(_F), arrays["bias"][:, 0]
        self._layers = [self._load_layer(f"layers.{layer}") for layer in range(self._shape["layers"])]
        self._out = self._pack("out.weight")

    def score(self, corpus: np.ndarray, softmax: bool) -> np.ndarray:
        """Each token's log probability. Without the softmax, NCE has made them sum to about one."""
        words, parents, depths, predicted_by = _share_prefixes(corpus, self.traits.backward)
        predictions = self.predict(words, parents, depths, self.new_states(len(words) + 1))
        scores = np.einsum("ij,ij->i", predictions[predicted_by], self._embed(corpus)) + self.bias[corpus]
        return scores - self._log_normalisers(predictions)[predicted_by] if softmax else scores

    def new_states(self, rows: int) -> list[State]:
        sizes = self._shape["cells"], len(self._out.scale)
        return [State(*(np.zeros((rows, size), _F) for size in sizes)) for _ in self._layers]

    def predict(
        self, words: np.ndarray, parents: np.ndarray, depths: np.ndarray, states: Sequence[State]
    ) -> np.ndarray:
        """The vector that predicts each node's next word.

        The nodes take the last rows of `states`; `parents` are rows too, and `depths` bound the batches.
        """
        width, arrays = self._shape["width"], self._arrays
        distinct, rows = np.unique(words, return_inverse=True)  # the first layer's input depends on no more
        x = self._embed(distinct)
        x -= x.mean(axis=1, keepdims=True)
        x = (
            x / np.sqrt(np.square(x).mean(axis=1, keepdims=True) + 1e-5) * arrays["norm.weight"]
            + arrays["norm.bias"]
        )
        for layer, state in zip(self._layers, states, strict=True):
            _run_layer(layer, x, rows, parents, depths, state)
            x, rows = x[rows] + state.outputs[-len(words) :, :width], np.arange(len(words))
        return multiply(self._out, x, arrays["out.bias"])

    def output_matrix(self, words: np.ndarray | slice) -> Matrix:
        return pack(self._arrays["embedding"][words], self._arrays["embedding" + SCALE][words])

    @cached_property
    def _every_word(self) -> Matrix:
        return self.output_matrix(slice(None))

    def _log_normalisers(self, predictions: np.ndarray) -> np.ndarray:
        batches = (
            predictions[top : top + _SOFTMAX_ROWS] for top in range(0, len(predictions), _SOFTMAX_ROWS)
        )
        logits = (multiply(self._every_word, batch, self.bias) for batch in batches)
        return np.log(np.concatenate([np.exp(each, out=each).sum(axis=1) for each in logits]))

    def _embed(self, words: np.ndarray) -> np.ndarray:
        return self._arrays["embedding"][words] * self._arrays["embedding" + SCALE][words, None]

    def _load_layer(self, name: str) -> Layer:
        from_input, from_output, project = (self._pack(f"{name}.{part}.weight") for part in Layer._fields[:3])
        return Layer(from_input, from_output, project, self._arrays[f"{name}.from_input.bias"])

    def _pack(self, name: str) -> Matrix:
        return pack(self._arrays[name], self._arrays[name + SCALE])


def multiply(matrix: Matrix, x: np.ndarray, bias: np.ndarray) -> np.ndarray:
    out = np.zeros((len(x), len(matrix.scale)), _F)
    out[:, : len(bias)] = bias
    add_product(matrix, np.ascontiguousarray(x), out)
    return out[:, : len(bias)]


@kernel
def _share_prefixes(
    corpus: np.ndarray, backward: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each node's word and parent row, the bounds of the depths, and the node that predicts each token.

    Node 0 reads <s> after row 0, the empty state. So node n is row n + 1.
    """
    words, parents, predicted_by = np.zeros((3, len(corpus) + 1), np.int64)
    child, sibling = np.zeros((2, len(corpus) + 1), np.int64)  # lists of children, which end at node 0
    ends = np.flatnonzero(corpus == END)
    starts, reached = np.append(0, ends[:-1] + 1), np.zeros(len(ends), np.int64)
    words[0], nodes, depths = START, 1, [0, 1]
    for depth in range((ends - starts).max()):
        for sentence in range(len(ends)):
            if depth < ends[sentence] - starts[sentence]:
                place = ends[sentence] - 1 - depth if backward else starts[sentence] + depth
                parent = predicted_by[place] = reached[sentence]
                node = child[parent]
                while node and words[node] != corpus[place]:
                    node = sibling[node]
                if not node:
                    node, nodes = nodes, nodes + 1
                    words[node], parents[node], sibling[node] = corpus[place], parent + 1, child[parent]
                    child[parent] = node
                reached[sentence] = node
        depths.append(nodes)
    predicted_by[ends] = reached
    return words[:nodes], parents[:nodes], np.array(depths), predicted_by[:-1]


@fast_kernel
def _run_layer(
    layer: Layer, x: np.ndarray, rows: np.ndarray, parents: np.ndarray, depths: np.ndarray, state: State
) -> None:
    """Node n's input is `x[rows[n]]`."""
    cells, outputs = state
    first, widest = len(cells) - len(rows), np.diff(depths).max()
    driven = np.zeros((len(x), len(layer.from_input.scale)), _F)
    add_product(layer.from_input, x, driven)  # for all depths at once
    gates, hidden = np.zeros((widest, driven.shape[1]), _F), np.empty((widest, cells.shape[1]), _F)
    before, bias = np.empty((widest, outputs.shape[1]), _F), layer.bias
    for depth in range(len(depths) - 1):
        start, count = depths[depth], depths[depth + 1] - depths[depth]
        for index in range(count):
            own, given, last, copy = (
                gates[index],
                driven[rows[start + index]],
                outputs[parents[start + index]],
                before[index],
            )
            for gate in range(len(bias)):
                own[gate] = given[gate] + bias[gate]
            for column in range(len(last)):
                copy[column] = last[column]
        add_product(layer.from_output, before[:count], gates)
        for index in range(count):
            _update_cells(
                gates[index], cells[parents[start + index]], cells[first + start + index], hidden[index]
            )
        add_product(layer.project, hidden[:count], outputs[first + start :])


@fast_kernel
def _update_cells(gates: np.ndarray, before: np.ndarray, cells: np.ndarray, hidden: np.ndarray) -> None:
    size = len(cells)
    admit, keep, offer, show = gates[:size], gates[size:], gates[2 * size :], gates[3 * size :]
    for cell in range(size):
        cells[cell] = _sigmoid(keep[cell]) * before[cell] + _sigmoid(admit[cell]) * _tanh(offer[cell])
    for cell in range(size):
        hidden[cell] = _sigmoid(show[cell]) * _tanh(cells[cell])


@fast_kernel
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, good to 1e-4. A call to the C library would not be vectorised."""
    x = min(max(x, _F(-4.97)), _F(4.97))
    s = x * x
    return (
        x
        * (_F(135135) + s * (_F(17325) + s * (_F(378) + s)))
        / (_F(135135) + s * (_F(62370) + s * (_F(3150) + s * _F(28))))
    )


@fast_kernel
def _sigmoid(x: np.float32) -> np.float32:
    return _F(0.5) + _F(0.5) * _tanh(_F(0.5) * x)
