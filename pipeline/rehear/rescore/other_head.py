"""A second opinion on hypotheses that were found with phones: how well the audio spells them."""

from functools import cache

import numpy as np

from rehear.acoustic.trellis import log_likelihood
from rehear.formats.nbest import Nbest
from rehear.text.emissions import SPELLING
from rehear.text.units import Pieces

_WORST = 50.0  # the most by which a hypothesis falls behind; it may not even fit the frames


def add_spelling_scores(nbest: Nbest, log_probs: np.ndarray, pieces: Pieces) -> Nbest:
    log_probs, encode = np.array(log_probs, np.float32), cache(pieces.encode)
    targets = ([unit for word in each.text.split() for unit in encode(word)] for each in nbest.hyps)
    scores = np.array([log_likelihood(log_probs, np.array(target, np.int32)) for target in targets])
    scores = np.maximum(scores, scores.max(initial=-1e6) - _WORST)
    return nbest.with_scores({SPELLING: scores.round(3).tolist()})
