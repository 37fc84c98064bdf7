"""An epoch of the course's baseline, in rehear and in SpeechBrain, on the same batches and cores.

    pip install speechbrain
    ./run.sh --config base --stop-stage 3
    python benchmarks/train_epoch.py exp/base

Each side runs the batches once to warm up and once timed, and the time is scaled to an epoch by audio length.
Neither side computes features. rehear's time includes reading them from the ark; SpeechBrain's does not.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import torch
from speechbrain.lobes.models.convolution import ConvolutionFrontEnd
from speechbrain.lobes.models.transformer.TransformerASR import TransformerASR
from speechbrain.nnet.losses import ctc_loss
from torch.nn.utils.rnn import pad_sequence

from rehear.acoustic.task import CtcTask
from rehear.config.loading import find_config, load_config
from rehear.config.schema import AcousticConfig, Normalisation
from rehear.formats.ark import open_archive
from rehear.formats.tables import read_table
from rehear.report.summary import markdown_table
from rehear.stages.experiment import Machine
from rehear.stages.job import Job
from rehear.stages.train_am import build_task
from rehear.text.emissions import SPELLING
from rehear.threads import available_cores
from rehear.training.devices import has_bf16, prepare_device
from rehear.training.loop import Stepper

CPU = torch.device("cpu")


def speechbrain_stepper(
    task: CtcTask, settings: AcousticConfig, feats: Path, steps: int, bf16: bool
) -> tuple[Callable[[int], object], torch.nn.Module]:
    bins, units = task.model.bins, len(task.model.units[SPELLING].names)
    front = ConvolutionFrontEnd(
        input_shape=(8, 10, bins),
        num_blocks=2,
        num_layers_per_block=1,
        out_channels=settings.channels,
        kernel_sizes=(3, 3),
        strides=(2, 2),
        residuals=(False, False),
    )
    encoder = TransformerASR(
        tgt_vocab=units,
        input_size=bins // 4 * settings.channels[1],
        d_model=settings.width,
        nhead=settings.heads,
        num_encoder_layers=settings.layers,
        num_decoder_layers=0,
        d_ffn=settings.feed_forward,
        dropout=settings.dropout,
        activation=torch.nn.GELU,
        encoder_module="conformer",
        attention_type="RelPosMHAXL",
        normalize_before=True,
        causal=False,
    )
    head = torch.nn.Linear(settings.width, units)
    model = torch.nn.ModuleList([front, encoder, head]).train()
    optimiser = torch.optim.Adam(model.parameters(), settings.lr / 10, betas=(0.9, 0.98), eps=1e-9)

    def padded(tensors: list[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        batch = pad_sequence(tensors, batch_first=True)
        return batch, torch.tensor([len(each) / batch.shape[1] for each in tensors])

    features, batches = open_archive(feats, "feats"), []
    for examples in map(task.batch, range(steps)):
        inputs = [
            (torch.tensor(features[each.id]) - task.model.mean) / task.model.deviation for each in examples
        ]
        batches.append(
            (*padded(inputs), *padded([torch.tensor(each.targets[SPELLING]) for each in examples]))
        )

    def step(number: int) -> None:
        inputs, lengths, targets, target_lengths = batches[number]
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            log_probs = head(encoder.encode(front(inputs), lengths)).log_softmax(-1)
            loss = ctc_loss(log_probs, targets, lengths, target_lengths, blank_index=0, reduction="batchmean")
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), settings.clip)
        optimiser.step()
        optimiser.zero_grad()

    return step, model


def warm_seconds(step: Callable[[int], object], steps: int) -> float:
    for _ in range(2):
        started = time.perf_counter()
        for number in range(steps):
            step(number)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("experiment", type=Path)
    parser.add_argument("--batches", type=int, default=16)
    arguments = parser.parse_args()
    folders = {"train": "data/train-clean-5", "train_feats": "feats/train-clean-5", "units": "lang/units"}
    folders |= {"dev": "data/dev-clean-2", "dev_feats": "feats/dev-clean-2"}
    inputs = {role: arguments.experiment / folder for role, folder in folders.items()}
    settings, steps = load_config(find_config("base")).am, arguments.batches
    task = build_task(Job("am", Path(), inputs, Machine(available_cores()), Normalisation()), settings, CPU)
    frames = sum(map(int, read_table(inputs["train_feats"] / "utt2num_frames").values()))
    to_epoch = frames / sum(example.frames for step in range(steps) for example in task.batch(step))

    torch.set_num_threads(available_cores())
    results = {}
    for name, bf16 in [("SpeechBrain, fp32 (its default)", False), ("SpeechBrain, bf16", True)]:
        step, model = speechbrain_stepper(task, settings, inputs["train_feats"], steps, bf16)
        results[name] = model, warm_seconds(step, steps) * to_epoch
    prepare_device("cpu", available_cores())  # last, since it tunes the allocator for the whole process
    stepper = Stepper(task, settings)
    ours = warm_seconds(lambda number: stepper.step(number, steps), steps) * to_epoch
    results[f"rehear, {'bf16' if has_bf16(CPU) else 'fp32'} (its default here)"] = task.model, ours

    rows = [
        [
            name,
            f"{sum(each.numel() for each in model.parameters()):,}",
            f"{seconds:.1f}",
            f"{seconds / ours:.1f}",
        ]
        for name, (model, seconds) in results.items()
    ]
    print(*markdown_table([["", "parameters", "seconds an epoch", "times rehear's"], *rows]), sep="\n")


if __name__ == "__main__":
    main()
