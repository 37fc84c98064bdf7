"""Stage 4: the acoustic model."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import torch

from rehear.acoustic.model import AcousticModel, load_acoustic_model, save_acoustic_model
from rehear.acoustic.task import CtcTask, Example
from rehear.config.schema import AcousticConfig, ConformerShape
from rehear.errors import UserError, first_few
from rehear.features import mean_and_deviation
from rehear.formats.ark import load_matrix, open_archive
from rehear.formats.tables import read_table
from rehear.g2p.pronouncer import Pronouncer
from rehear.progress import log
from rehear.report.curves import plot_history
from rehear.stages.job import Job
from rehear.stages.units import load_phones
from rehear.subsets import spread_evenly
from rehear.text.emissions import PHONES, SPELLING
from rehear.text.units import Units, load_pieces
from rehear.training.devices import prepare_device
from rehear.training.loop import train


def train_acoustic_model(job: Job, settings: AcousticConfig) -> None:
    device = prepare_device(job.machine.device, job.machine.jobs)
    task = build_task(job, settings, device)
    train(task, settings, job.folder)
    save_acoustic_model(job.folder, task.model)
    plot_history(job.folder)


def build_task(job: Job, settings: AcousticConfig, device: torch.device) -> CtcTask:
    inputs, transcripts = job.inputs, job.transcripts("train")
    units, targets = _encode(transcripts, inputs, settings)
    originals = read_table(inputs["train_feats"] / "utt2uniq")
    _check_features(transcripts, set(originals.values()), inputs["train"])
    frames = read_table(inputs["train_feats"] / "utt2num_frames")
    examples = [
        Example(key, int(frames[key]), targets[each]) for key, each in originals.items() if each in targets
    ]

    dev_text, dev_features = job.transcripts("dev"), open_archive(inputs["dev_feats"], "feats")
    _check_features(dev_text, dev_features, inputs["dev"])
    dev = [
        (dev_features[key], dev_text[key]) for key in spread_evenly(list(dev_text), settings.dev_utterances)
    ]

    mean, deviation = mean_and_deviation(load_matrix(inputs["train_feats"] / "cmvn.ark"))
    torch.manual_seed(settings.seed)
    model = AcousticModel(len(mean), settings, units)
    model.mean[:], model.deviation[:] = torch.from_numpy(mean), torch.from_numpy(deviation)
    if settings.init_from:
        _start_from(Path(settings.init_from), model)
    return CtcTask(model.to(device), settings, examples, open_archive(inputs["train_feats"], "feats"), dev)


def _encode(
    transcripts: Mapping[str, str], inputs: Mapping[str, Path], settings: AcousticConfig
) -> tuple[dict[str, Units], dict[str, dict[str, np.ndarray]]]:
    """The units of each head, and each utterance's target for each head."""
    pieces = load_pieces(inputs["units"])
    units = {SPELLING: pieces.units}
    targets = {key: {SPELLING: np.array(pieces.encode(text), np.int32)} for key, text in transcripts.items()}
    if "dictionary" in inputs:
        phones = load_phones(inputs["dictionary"])
        units[PHONES] = phones = phones.with_word_ends() if settings.word_ends else phones
        words = {*text.split() for text in transcripts.values()}
        lexicon = Pronouncer(inputs["dictionary"])(words)
        said = {word: phones.encode_word(variants[0]) for word, variants in lexicon.items()}
        for key, text in transcripts.items():
            target = [*said.get(word, ()) for word in text.split()]
            targets[key][PHONES] = np.array(target, np.int32)
    return units, targets


def _check_features(transcripts: Collection[str], with_features: Collection[str], data_dir: Path) -> None:
    if missing := [key for key in transcripts if key not in with_features]:
        raise UserError(f"{data_dir}: no features for {first_few(missing)}; run stage 2 first (--stage 2)")


def _start_from(experiment: Path, model: AcousticModel) -> None:
    source = load_acoustic_model(experiment / "am")
    theirs, ours = ({"features.bins": each.bins} | _fixed_shape(each) for each in (source, model))
    if differing := [f"{key}={json.dumps(value)}" for key, value in theirs.items() if value != ours[key]]:
        raise UserError(
            f"am.init_from: the model in {experiment} has another shape; set {' '.join(differing)}"
        )
    for head in model.units:
        if source.units.get(head) == model.units[head]:
            model.heads[head] = source.heads[head]
        else:
            log.info(f"am.init_from: the {head} head has other units, and starts afresh")
    source.heads = model.heads
    model.load_state_dict(source.state_dict())


def _fixed_shape(model: AcousticModel) -> dict[str, object]:
    """The settings that trained weights depend on."""
    fixed = ConformerShape.model_fields.keys() - {"dropout", "window"}
    return {f"am.{key}": value for key, value in model.shape.model_dump(include=fixed).items()}
