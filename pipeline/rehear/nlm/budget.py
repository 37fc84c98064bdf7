"""Both steps of training, fitted to a budget of words or of time."""

import shutil
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import torch

from rehear.config.schema import FineTuneConfig, NeuralLmConfig
from rehear.formats.contents import CHECKPOINT
from rehear.formats.files import read_json, write_json
from rehear.nlm.corpora import Corpus, Mix
from rehear.nlm.lstmp import load_neural_lm
from rehear.nlm.quantise import save_quantised
from rehear.nlm.task import NextWordTask, start_from_unigram
from rehear.nlm.training import Texts, fine_tune, new_model, train_on_mix
from rehear.nlm.traits import MODEL_FILE
from rehear.training.loop import seconds_per_step

_FINE_TUNING_SHARE = 0.1
_LONGEST_EPOCH = 5_000_000  # words; an epoch's sentences are held in memory
_SPARE_SECONDS = 3


@dataclass(frozen=True)
class Plan:
    mix: NeuralLmConfig
    fine_tuning: FineTuneConfig
    relevance: Mapping[str, float]
    in_domain: Collection[str]  # the corpora to fine-tune on, if any


def train_for(words: int, texts: Texts, plan: Plan, device: torch.device, folder: Path) -> None:
    """Read at most `words` words in all."""
    late = fine_tuning_words(words, texts, plan)
    first = folder / "mix" if late else folder
    if not (first / MODEL_FILE).exists():
        train_on_mix(texts, plan.relevance, _fit(plan.mix, words - late), device, first)
    if late:
        fine_tune(
            load_neural_lm(first).to(device), texts, plan.in_domain, _fit(plan.fine_tuning, late), folder
        )
    save_quantised(folder)
    shutil.rmtree(folder / "mix", ignore_errors=True)
    (folder / CHECKPOINT).unlink(missing_ok=True)


def fine_tuning_words(words: int, texts: Texts, plan: Plan) -> int:
    """The part of a budget that is kept for fine-tuning."""
    in_domain = sum(len(texts.corpora[name].tokens) for name in plan.in_domain)
    wanted = plan.fine_tuning.readings * in_domain / (1 - plan.fine_tuning.general_share)
    return round(min(_FINE_TUNING_SHARE * words, wanted))


def affordable_words(deadline: float, texts: Texts, plan: Plan, device: torch.device, folder: Path) -> int:
    """Found once and stored, so that a resumed run ends like an unbroken one."""
    if not (record := folder / "budget.json").exists():
        settings = plan.mix.model_copy(update={"epoch_words": 20 * plan.mix.batch_words})
        model, mix = new_model(texts, settings).to(device), Mix(texts.corpora, plan.relevance, settings.seed)
        start_from_unigram(model, mix)
        task = NextWordTask(model, settings, mix, Corpus(model.vocabulary.encode_corpus(texts.dev)))
        step = seconds_per_step(task, settings, (deadline - time.monotonic()) / 60)
        started = time.monotonic()
        task.dev_score()
        checks = (time.monotonic() - started + 0.2) * (
            plan.mix.epochs + (1 + plan.fine_tuning.epochs) * bool(plan.in_domain)
        )
        seconds = 0.9 * (deadline - time.monotonic() - checks - _SPARE_SECONDS)
        write_json(record, {"words": round(max(seconds / step, 10) * settings.batch_words)})
    return read_json(record)["words"]


def _fit[Settings: (NeuralLmConfig, FineTuneConfig)](settings: Settings, words: int) -> Settings:
    epochs = max(settings.epochs, -(-words // _LONGEST_EPOCH))
    return settings.model_copy(update={"epochs": epochs, "epoch_words": max(words // epochs, 1)})
