"""The neural LM's losses: noise-contrastive estimation (Mnih and Teh 2012), or the full softmax."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim import Optimizer

from rehear.config.schema import WordSchedule
from rehear.nlm.corpora import PADDING, Corpus, Mix, pad
from rehear.nlm.evaluation import evaluate
from rehear.nlm.lstmp import NeuralLm
from rehear.progress import log
from rehear.training.adagrad import RowAdagrad
from rehear.training.muon import Muon
from rehear.training.parallel import own_share


def start_from_unigram(model: NeuralLm, mix: Mix) -> None:
    """Make the mix's unigram the noise, and the untrained model's prediction."""
    model.noise[:] = torch.from_numpy(mix.unigram(len(model.vocabulary)))
    model.bias.data[:, 0] = model.noise.log()


class NextWordTask:
    metric = "perplexity"

    def __init__(self, model: NeuralLm, settings: WordSchedule, mix: Mix, dev: Corpus) -> None:
        self.model, self._settings, self._mix, self._dev = model, settings, mix, dev
        self.steps_per_epoch = -(-settings.epoch_words // settings.batch_words)
        self._epoch: tuple[int, list[list[np.ndarray]]] = (-1, [])
        self._noise_bounds = model.noise.double().cumsum(0).cpu().numpy()

    def optimisers(self) -> list[Optimizer]:
        model, lr = self.model, self._settings.lr
        dense = [*module.parameters() for module in model.children()]
        return [
            Muon([weight for weight in dense if weight.ndim == 2], lr, weight_decay=0.0),
            torch.optim.Adam([weight for weight in dense if weight.ndim == 1], lr, fused=True),
            RowAdagrad([model.embedding, model.bias], self._settings.embedding_lr),
        ]

    def loss(self, step: int) -> Tensor:
        inputs, targets = pad(self._batch(step), len(self.model.vocabulary), self.model.traits.backward)
        share, counts = own_share(targets.shape[1])
        if self.model.traits.loss == "softmax":
            total = self._softmax_loss(self._on_device(inputs[:, share]), self._on_device(targets[:, share]))
        else:
            total = self._nce_loss(inputs, targets, share, step)
        return counts * total / int(np.count_nonzero(targets != PADDING))

    def _softmax_loss(self, inputs: Tensor, targets: Tensor) -> Tensor:
        model, real = self.model, targets != PADDING
        embedded, bias = model.look_up(torch.arange(len(model.vocabulary), device=inputs.device))
        predictions = model(F.embedding(inputs, embedded))[real]
        return F.cross_entropy(F.linear(predictions, embedded, bias), targets[real], reduction="sum")

    def _nce_loss(self, inputs: np.ndarray, targets: np.ndarray, share: slice, step: int) -> Tensor:
        """Tell each true next word from noise words, taking the model's score as a log probability."""
        model, draws, on_device = self.model, self._settings.noise_words, self._on_device
        # Evenly spaced draws have less variance than independent ones. A word drawn twice counts twice.
        offset = np.random.default_rng([self._settings.seed, step, 1]).random(draws)
        drawn = np.searchsorted(
            self._noise_bounds, (np.arange(draws) + offset) / draws * self._noise_bounds[-1]
        )
        noise, repeats = np.unique(drawn, return_counts=True)

        # Each word of the whole batch is fetched once, so every process's gradient has the same rows.
        fetched = np.unique(np.concatenate([inputs.ravel(), targets[targets != PADDING], noise]))
        inputs, targets = inputs[:, share], targets[:, share]
        real = np.flatnonzero(targets != PADDING)
        groups = [inputs.ravel(), targets.ravel()[real], noise]
        words, places = on_device(fetched), on_device(np.searchsorted(fetched, np.concatenate(groups)))
        embedded, bias = model.look_up(words)
        bias = bias - (draws * model.noise[words]).log()  # so that scores come out as log odds against noise
        sizes = [len(group) for group in groups]
        read, wanted, decoys = embedded.index_select(0, places).split(sizes)
        _, wanted_bias, decoy_bias = bias.index_select(0, places).split(sizes)

        predictions = model(read.view(*inputs.shape, -1)).flatten(0, 1).index_select(0, on_device(real))
        true_odds = (predictions * wanted).sum(dim=1) + wanted_bias
        noise_odds = F.linear(predictions, decoys) + decoy_bias
        noise_loss = (noise_odds.float().exp() + 1).log().sum(dim=0) * on_device(repeats)  # a faster softplus
        return F.softplus(-true_odds).sum() + noise_loss.sum()

    def describe_batch(self, step: int) -> str:
        words = self.model.vocabulary.words
        first = pad(self._batch(step)[:1], len(words), backward=False)[1][:, 0]
        return f"the batch that begins '{' '.join(words[word] for word in first)}'"

    def dev_score(self) -> float:
        perplexity, normalisers = evaluate(self.model, self._dev)
        log.debug(f"log Z on dev: {normalisers.mean():.2f} ± {normalisers.std():.2f}")
        return perplexity

    def _on_device(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.model.noise.device)

    def _batch(self, step: int) -> list[np.ndarray]:
        epoch, index = divmod(step, self.steps_per_epoch)
        if self._epoch[0] != epoch:
            self._epoch = epoch, self._mix.batches(epoch, self._settings.epoch_words, self.steps_per_epoch)
        return self._epoch[1][index]
