"""Sentences drawn from the neural LM."""

import numpy as np

from rehear.kernels import fast_kernel
from rehear.nlm.engine import Engine, multiply
from rehear.text.vocabulary import END, START

_STREAMS = 256
_COMMON_WORDS, _RARE_DRAWS = 3072, 1024


def sample_corpus(engine: Engine, words: int, seed: int) -> np.ndarray:
    """About `words` tokens.

    A softmax over all words would take most of the time. Only the common words are all scored; the rest
    are stood for by a few, drawn afresh at each step by their frequency, and weighted to make up for it.
    """
    random, steps = np.random.default_rng(seed), -(-words // _STREAMS)
    common = min(_COMMON_WORDS, len(engine.vocabulary))
    bias = engine.bias[:common].copy()
    bias[START] = -np.inf
    matrix, rare_mass = (
        engine.output_matrix(slice(common)),
        np.exp(engine.log_unigram[common:]).cumsum(dtype=float),
    )
    states, tokens = engine.new_states(2 * _STREAMS), np.full((steps + 1, _STREAMS), END, np.int32)
    for step in range(steps):
        ended = tokens[step] == END
        for part in (*state for state in states):
            part[:_STREAMS], part[_STREAMS:] = part[_STREAMS:] * ~ended[:, None], 0
        read = np.where(ended, START, tokens[step])
        predictions = engine.predict(read, np.arange(_STREAMS), np.array([0, _STREAMS]), states)
        odds, offered = np.exp(multiply(matrix, predictions, bias)), np.arange(common)
        if len(rare_mass):
            rare = common + np.searchsorted(rare_mass, random.random(_RARE_DRAWS) * rare_mass[-1])
            weight = np.log(rare_mass[-1] / _RARE_DRAWS) - engine.log_unigram[rare]
            logits = multiply(engine.output_matrix(rare), predictions, engine.bias[rare] + weight)
            odds, offered = np.hstack([odds, np.exp(logits)]), np.append(offered, rare)
        tokens[step + 1] = offered[_draw(odds, random.random(_STREAMS) * odds.sum(axis=1))]
    whole = [stream[: np.flatnonzero(stream == END)[-1] + 1][1:] for stream in tokens.T]
    return np.concatenate(whole)


@fast_kernel
def _draw(odds: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """In each row, the column at which the running sum passes its mark."""
    columns = np.zeros(len(odds), np.int64)
    for row in range(len(odds)):
        column, left = 0, marks[row] - odds[row, 0]
        while left > 0 and column < odds.shape[1] - 1:
            column += 1
            left -= odds[row, column]
        columns[row] = column
    return columns
