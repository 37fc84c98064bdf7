"""Perplexity of the torch model, during training."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from rehear.nlm.corpora import PADDING, Corpus, pad
from rehear.nlm.lstmp import NeuralLm
from rehear.text.vocabulary import UNKNOWN, perplexity
from rehear.training.batching import batch_by_length
from rehear.training.devices import mixed_precision

_BATCH_WORDS = 1024


@torch.no_grad()
def evaluate(model: NeuralLm, corpus: Corpus) -> tuple[float, np.ndarray]:
    """The perplexity, properly normalised, and the log of each normaliser."""
    log_probs, normalisers, words = [], [], []
    with mixed_precision(model.noise.device):
        for batch in batch_by_length(np.diff(corpus.starts), _BATCH_WORDS):
            predictions, scores, targets = _predict(model, [corpus[index] for index in batch])
            real = targets != PADDING
            logits = (F.linear(rows, model.embedding) for rows in predictions[real].split(128))
            normalisers.append(torch.cat([(each + model.bias.T).logsumexp(dim=1) for each in logits]))
            log_probs.append(scores[real] - normalisers[-1])
            words.append(targets[real])
    joined = [torch.cat(parts).cpu().numpy() for parts in (log_probs, words, normalisers)]
    return perplexity(joined[0], joined[1]), joined[2]


def _predict(model: NeuralLm, sentences: Sequence[np.ndarray]) -> tuple[Tensor, Tensor, Tensor]:
    """The predicting vectors, the score that each gives to its target, and the targets."""
    device = model.noise.device
    padded = pad(sentences, len(model.vocabulary), model.traits.backward)
    inputs, targets = (torch.from_numpy(ids).to(device) for ids in padded)
    with mixed_precision(device):
        predictions = model(model.look_up(inputs)[0])
    embedded, bias = model.look_up(targets.clamp(min=UNKNOWN))
    return predictions, (predictions * embedded).sum(dim=-1) + bias, targets
