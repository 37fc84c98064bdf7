"""The two steps of training: on the mix of corpora, and then in domain."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import torch

from rehear.config.schema import FineTuneConfig, NeuralLmConfig, WordSchedule
from rehear.errors import UserError
from rehear.formats.files import write_json
from rehear.nlm.corpora import Corpus, Mix, cap_weights
from rehear.nlm.lstmp import NeuralLm, save_neural_lm
from rehear.nlm.task import NextWordTask, start_from_unigram
from rehear.nlm.traits import Traits
from rehear.progress import log
from rehear.text.vocabulary import FIRST_WORD, Vocabulary
from rehear.training.loop import train

_HARMLESS_READINGS = 3
_FEWEST_STEPS, _SMALLEST_BATCH = 400, 512


@dataclass(frozen=True)
class Texts:
    vocabulary: Vocabulary
    corpora: Mapping[str, Corpus]
    dev: Collection[str]


def new_model(texts: Texts, settings: NeuralLmConfig) -> NeuralLm:
    vocabulary = Vocabulary(texts.vocabulary.words[: FIRST_WORD + settings.vocabulary])
    torch.manual_seed(settings.seed)
    return NeuralLm(vocabulary, settings, Traits(settings.backward, settings.loss))


def train_on_mix(
    texts: Texts, relevance: Mapping[str, float], settings: NeuralLmConfig, device: torch.device, folder: Path
) -> None:
    """`relevance` is each corpus's learned weight, and counts where the settings give none."""
    weights = {name: (settings.weights or relevance).get(name, 0.0) for name in texts.corpora}
    if not any(weights.values()):
        raise UserError("nlm.weights: the corpora that have a weight are empty")
    available = sum(len(corpus.tokens) for name, corpus in texts.corpora.items() if weights[name])
    settings = _shrink(settings, available)
    words = settings.epochs * settings.epoch_words
    if words > _HARMLESS_READINGS * available:
        settings = settings.model_copy(update={"dropout": max(settings.dropout, settings.repeat_dropout)})
    if settings.weights is None:
        draws = Mix(texts.corpora, weights, settings.seed).sentences_in(words)
        sizes = {name: len(corpus) for name, corpus in texts.corpora.items()}
        weights = cap_weights(weights, sizes, draws, settings.max_repeats)
    model, mix = new_model(texts, settings).to(device), Mix(texts.corpora, weights, settings.seed)
    start_from_unigram(model, mix)
    _train(model, texts, mix, settings, folder)


def fine_tune(
    model: NeuralLm, texts: Texts, in_domain: Collection[str], settings: FineTuneConfig, folder: Path
) -> None:
    weights: dict[str, float] = {}
    for wanted, share in [(True, 1 - settings.general_share), (False, settings.general_share)]:
        sizes = {name: len(corpus) for name, corpus in texts.corpora.items() if (name in in_domain) == wanted}
        weights |= {name: share * size / sum(sizes.values()) for name, size in sizes.items()}
    available = sum(len(corpus.tokens) for name, corpus in texts.corpora.items() if name in in_domain)
    if not available:
        log.info("no corpus is marked in_domain, so the model stays as it is")
        save_neural_lm(folder, model)
        return
    if settings.dropout is not None:
        model.dropout.rate = settings.dropout
    settings = _shrink(settings, available / (1 - settings.general_share))
    mix = Mix(texts.corpora, weights, settings.seed)
    # NCE corrects only the words that it draws as noise, and the domain's own may be rare among those.
    model.noise.lerp_(torch.from_numpy(mix.unigram(len(model.vocabulary))).to(model.noise), 0.5)
    _train(model, texts, mix, settings, folder)


def _shrink[Settings: (NeuralLmConfig, FineTuneConfig)](settings: Settings, available: float) -> Settings:
    """Little text wants less training, in more and smaller steps."""
    words = min(settings.epochs * settings.epoch_words, round(settings.readings * available))
    batch_words = min(settings.batch_words, max(words // _FEWEST_STEPS, _SMALLEST_BATCH))
    warmup = min(settings.warmup, words // batch_words // 10)
    sizes = {"epoch_words": max(words // settings.epochs, 1), "batch_words": batch_words, "warmup": warmup}
    return settings.model_copy(update=sizes)


def _train(model: NeuralLm, texts: Texts, mix: Mix, settings: WordSchedule, folder: Path) -> None:
    log.info("mix: " + ", ".join(f"{name} {weight:.3f}" for name, weight in mix.weights.items()))
    write_json(folder / "weights.json", mix.weights)
    task = NextWordTask(model, settings, mix, Corpus(model.vocabulary.encode_corpus(texts.dev)))
    train(task, settings, folder, start_competes=isinstance(settings, FineTuneConfig))
    save_neural_lm(folder, model)
