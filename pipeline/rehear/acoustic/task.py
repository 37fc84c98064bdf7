"""CTC training of the acoustic model, with inter-CTC."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from rehear.acoustic.augment import augment
from rehear.acoustic.conformer import SUBSAMPLING
from rehear.acoustic.crf import unit_bigram
from rehear.acoustic.loss import crf_loss, ctc_loss
from rehear.acoustic.model import AcousticModel, output_frames
from rehear.acoustic.trellis import fewest_frames
from rehear.config.schema import AcousticConfig
from rehear.errors import UserError, first_few
from rehear.fbank import FRAMES_PER_SECOND
from rehear.metrics.error_rates import character_error_rate
from rehear.progress import log
from rehear.text.emissions import PHONES, SPELLING, greedy_transcript
from rehear.training.batching import batch_by_length
from rehear.training.devices import mixed_precision
from rehear.training.muon import Muon
from rehear.training.parallel import own_share, rank


@dataclass(frozen=True)
class Example:
    id: str
    frames: int
    targets: Mapping[str, np.ndarray]  # int32 unit ids, by head

    @cached_property
    def fewest_frames(self) -> int:
        """The shortest input whose output still has room for every target."""
        return max(SUBSAMPLING * (max(map(fewest_frames, self.targets.values())) - 1) + 1, 1)


class CtcTask:
    metric = "CER"

    def __init__(
        self,
        model: AcousticModel,
        settings: AcousticConfig,
        examples: Sequence[Example],
        features: Mapping[str, np.ndarray],
        dev: Sequence[tuple[np.ndarray, str]],
    ) -> None:
        """`features` is read batch by batch. `dev` pairs features with transcripts."""
        self.model, self._settings, self._features = model, settings, features
        self._dev = sorted(dev, key=lambda pair: len(pair[0]))
        self._examples = _drop_infeasible(examples)
        self._lengths = np.array([example.frames for example in self._examples])
        budget = settings.batch_seconds * FRAMES_PER_SECOND
        batches = batch_by_length(self._lengths, budget, settings.batch_size)
        self._cuts = np.cumsum([len(batch) for batch in batches[:-1]], dtype=np.int64)
        self.steps_per_epoch = len(batches)
        self._epoch: tuple[int, list[np.ndarray]] = (-1, [])
        phone_weight = settings.phone_weight if PHONES in model.units else 0
        self._head_weights = {SPELLING: 1 - phone_weight, PHONES: phone_weight}
        self._losses: dict[str, Callable[..., Tensor]] = dict.fromkeys(model.units, ctc_loss)
        if settings.crf and PHONES in model.units:
            targets = (example.targets[PHONES] for example in self._examples)
            bigram = unit_bigram(targets, len(model.units[PHONES].names))
            self._losses[PHONES] = partial(crf_loss, bigram=bigram)

    def optimisers(self) -> list[Optimizer]:
        settings = self._settings
        matrices = [weight for weight in self.model.encoder.parameters() if weight.ndim == 2]
        matrices = [weight for weight in matrices if weight not in set(self.model.encoder.front.parameters())]
        rest = [weight for weight in self.model.parameters() if weight not in set(matrices)]
        groups: list[dict] = [{"params": rest, "weight_decay": 0.0}]
        if settings.optimiser == "adam":
            groups.append({"params": matrices, "weight_decay": settings.weight_decay})
        adam = torch.optim.AdamW(groups, settings.lr, betas=(0.9, 0.98), eps=1e-9, fused=True)
        if settings.optimiser == "adam":
            return [adam]
        return [adam, Muon(matrices, settings.lr, settings.weight_decay)]

    def loss(self, step: int) -> Tensor:
        """Per utterance: (1 − α) · the last layer's loss + α · the sum of the intermediate layers'."""
        settings, whole = self._settings, self.batch(step)
        share, counts = own_share(len(whole))
        batch = whole[share]
        features = list(self._load(batch, np.random.default_rng([settings.seed, step, 1 + rank()])))
        lengths = [output_frames(len(each)) for each in features]

        def through_heads(encoded: Tensor) -> Tensor:
            losses = [
                self._head_weights[head]
                * self._losses[head](
                    self.model.log_probs(encoded, head), lengths, [e.targets[head] for e in batch]
                )
                for head in self.model.units
            ]
            return counts * torch.stack(losses).sum() / len(whole)

        captured: list[Tensor] = []
        with ExitStack() as hooks:
            for number in settings.intermediate_layers:
                layer = self.model.encoder.layers[number - 1]
                hooks.enter_context(
                    layer.register_forward_hook(lambda _, __, output: captured.append(output))
                )
            final = through_heads(self.model(features))
        alpha = settings.interctc_weight if captured else 0
        return (1 - alpha) * final + alpha * sum(map(through_heads, captured))

    def describe_batch(self, step: int) -> str:
        return "utterances " + " ".join(example.id for example in self.batch(step))

    def dev_score(self) -> float:
        hypotheses = []
        lengths = np.array([len(features) for features, _ in self._dev])
        with mixed_precision(self.model.mean.device):
            for batch in batch_by_length(lengths, self._settings.batch_seconds * FRAMES_PER_SECOND):
                for log_probs in self.model.emit([self._dev[index][0] for index in batch]):
                    hypotheses.append(greedy_transcript(log_probs[SPELLING], self.model.units[SPELLING]))
        return character_error_rate([text for _, text in self._dev], hypotheses)

    def batch(self, step: int) -> list[Example]:
        epoch, index = divmod(step, self.steps_per_epoch)
        if self._epoch[0] != epoch:
            # Sorting on jittered lengths gives each utterance new companions.
            random = np.random.default_rng([self._settings.seed, epoch, 0])
            order = np.argsort(self._lengths * random.uniform(0.99, 1.01, len(self._lengths)))
            batches = np.split(order, self._cuts)
            self._epoch = epoch, [batches[each] for each in random.permutation(len(batches))]
        return [self._examples[each] for each in self._epoch[1][index]]

    def _load(self, batch: Sequence[Example], random: np.random.Generator) -> Iterator[np.ndarray]:
        settings = self._settings.augment
        if settings is None:
            yield from (self.model.centre(self._features[example.id]) for example in batch)
            return
        mean = self.model.mean.cpu().numpy()
        stretch = 1 + random.uniform(-settings.tempo, settings.tempo)  # one for the batch: no more padding
        for example in batch:
            frames = max(round(example.frames * stretch), example.fewest_frames)
            yield augment(self.model.centre(self._features[example.id]), frames, mean, settings, random)


def _drop_infeasible(examples: Sequence[Example]) -> list[Example]:
    too_short = [example.id for example in examples if example.frames < example.fewest_frames]
    if len(too_short) == len(examples):
        raise UserError("every training utterance has more units than output frames; check the transcripts")
    if too_short:
        log.info(f"left out {len(too_short)} utterance(s) too short for their text: {first_few(too_short)}")
    return [example for example in examples if example.frames >= example.fewest_frames]
