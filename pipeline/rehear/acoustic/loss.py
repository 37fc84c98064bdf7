"""The losses. On a CPU, our vectorised trellis takes a fraction of the time of torch's CTC."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from rehear.acoustic.crf import add_correction
from rehear.acoustic.trellis import add_occupancy
from rehear.text.units import BLANK

# From one utterance's log probabilities and target to a score, whose gradient it adds to a third array.
Scoring = Callable[[np.ndarray, np.ndarray, np.ndarray], float]

_PLAIN_SHARE = 0.1  # keeps a CRF head near the spiky outputs that make a search quick


def ctc_loss(log_probs: Tensor, lengths: Sequence[int], targets: Sequence[np.ndarray]) -> Tensor:
    """-log P(targets), summed over a batch. `log_probs` is [B, T, units]; each target must fit its length."""
    if log_probs.device.type == "cpu":
        return -_Total.apply(log_probs, lengths, targets, add_occupancy)
    joined = torch.from_numpy(np.concatenate(targets)).to(log_probs.device, torch.int64)
    sizes = [len(target) for target in targets]
    return F.ctc_loss(log_probs.transpose(0, 1), joined, lengths, sizes, BLANK, "sum")  # type: ignore[arg-type]


def crf_loss(
    log_probs: Tensor, lengths: Sequence[int], targets: Sequence[np.ndarray], bigram: np.ndarray
) -> Tensor:
    """The same, where each unit sequence is weighted by a bigram, plus a little of the plain loss.

    The bigram accounts for which units tend to follow which, so the model learns only how they sound.
    """
    correction = _Total.apply(log_probs.cpu(), lengths, targets, partial(add_correction, bigram))
    return (1 + _PLAIN_SHARE) * ctc_loss(log_probs, lengths, targets) - correction.to(log_probs.device)


class _Total(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, log_probs: Tensor, lengths: Sequence[int], targets: Sequence[np.ndarray], score: Scoring
    ) -> Tensor:
        batch = log_probs.detach().contiguous().numpy()
        ctx.gradients = np.zeros_like(batch)
        total = sum(
            score(emitted[:length], target, gradient[:length])
            for emitted, length, target, gradient in zip(batch, lengths, targets, ctx.gradients, strict=True)
        )
        return log_probs.new_tensor(total)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        return torch.from_numpy(ctx.gradients) * gradient, None, None, None
