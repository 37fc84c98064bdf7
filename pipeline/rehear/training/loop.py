"""The one training loop.

A step's batch, randomness and learning rate depend on the seed and the step's number alone. So a run that
resumes from a checkpoint ends with the weights of an unbroken one.
"""

import math
import time
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from statistics import fmean
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from rehear.config.schema import Schedule
from rehear.errors import UserError
from rehear.formats.contents import CHECKPOINT
from rehear.formats.files import write_json
from rehear.progress import log, progress
from rehear.training.checkpoint import Run, copy_weights, load_checkpoint, save_checkpoint
from rehear.training.devices import has_bf16, mixed_precision
from rehear.training.parallel import from_first, processes, sum_over_processes

CHECKPOINT_SECONDS = 60.0
_CALIBRATION_STEPS = 20


class Task(Protocol):
    """What to learn."""

    @property
    def model(self) -> nn.Module: ...

    metric: str  # the name of the dev score
    steps_per_epoch: int

    def optimisers(self) -> Sequence[Optimizer]:
        """New ones, set to their peak rates."""

    def loss(self, step: int) -> Tensor:
        """This process's part of the batch's loss."""

    def describe_batch(self, step: int) -> str: ...

    def dev_score(self) -> float:
        """Lower is better."""


def train(task: Task, schedule: Schedule, folder: Path, start_competes: bool = False) -> None:
    """Train `task.model` in place, and leave history.json in `folder`.

    With `start_competes`, the starting weights count as epoch 0, and stay if no later epoch is better.
    """
    model, checkpoint = task.model, folder / CHECKPOINT
    device = next(model.parameters()).device
    parameters = sum(parameter.numel() for parameter in model.parameters())
    where = f"{device.type}, in {processes()} processes" if processes() > 1 else device
    log.info(f"{parameters / 1e6:.2f} M parameters, on {where}, in {'bf16' if has_bf16(device) else 'fp32'}")
    stepper = Stepper(task, schedule)
    if checkpoint.exists():
        run = load_checkpoint(checkpoint, model, stepper.optimisers)
        log.info(f"resuming at step {run.step} of {run.total_steps}")
    else:
        run = Run(_count_steps(task, schedule))
        if start_competes:
            _end_epoch(task, schedule, run, folder)
        save_checkpoint(checkpoint, run, model, stepper.optimisers)

    saved = time.monotonic()
    started = saved - run.seconds
    for step in progress(range(run.step, run.total_steps), "training", run.total_steps, run.step):
        if _out_of_patience(run, schedule):
            log.info(f"stopping: no better dev {task.metric} for {schedule.patience} epoch(s)")
            break
        run.losses.append(stepper.step(step, run.total_steps))
        run.step, run.seconds = step + 1, time.monotonic() - started
        if run.step % task.steps_per_epoch == 0 or run.step == run.total_steps:
            _end_epoch(task, schedule, run, folder)
        if time.monotonic() - saved > CHECKPOINT_SECONDS:
            save_checkpoint(checkpoint, run, model, stepper.optimisers)
            saved = time.monotonic()

    log.info(f"keeping the mean of epoch(s) {', '.join(map(str, sorted(run.best)))}")
    best = [run.best[epoch] for epoch in sorted(run.best)]
    model.load_state_dict({name: torch.stack([each[name] for each in best]).mean(0) for name in best[0]})
    model.eval()


def rate_factor(schedule: Schedule, step: int, total_steps: int) -> float:
    """The learning rate of a step, counted from 0, as a share of the peak."""
    warmup = max(schedule.warmup, 1)
    if schedule.decay == "noam":
        return min((step + 1) / warmup, math.sqrt(warmup / (step + 1)))
    return min((step + 1) / warmup, (total_steps - step) / max(total_steps - warmup, 1), 1.0)


class Stepper:
    """Takes single optimisation steps."""

    def __init__(self, task: Task, schedule: Schedule) -> None:
        self._task, self._schedule = task, schedule
        self._parameters = list(task.model.parameters())
        self.optimisers = task.optimisers()
        self._peaks = [group["lr"] for group in self._groups()]

    def step(self, step: int, total_steps: int) -> float:
        task, schedule, device = self._task, self._schedule, self._parameters[0].device
        torch.default_generator.manual_seed(schedule.seed * 1_000_003 + step)
        if not task.model.training:
            task.model.train()
        with mixed_precision(device):
            loss = task.loss(step)
        loss.backward()
        loss = sum_over_processes(loss, self._parameters)
        dense = [p for p in self._parameters if p.grad is not None and not p.grad.is_sparse]
        norm = nn.utils.clip_grad_norm_(dense, schedule.clip, foreach=True)
        if not (loss + norm).isfinite():
            raise UserError(
                f"the loss is not finite at step {step + 1}, on {task.describe_batch(step)}. "
                "The last good checkpoint is kept. Lower the learning rate, or check that batch's data"
            )
        for group, peak in zip(self._groups(), self._peaks, strict=True):
            group["lr"] = peak * rate_factor(schedule, step, total_steps)
        for optimiser in self.optimisers:
            optimiser.step()
            optimiser.zero_grad()
        return loss.item()

    def _groups(self) -> list[dict]:
        return [*optimiser.param_groups for optimiser in self.optimisers]


def seconds_per_step(task: Task, schedule: Schedule, minutes: float) -> float:
    """Found by trial, in a small part of a budget of `minutes`. The model is left as it was."""
    weights, stepper, durations = copy_weights(task.model), Stepper(task, schedule), []
    steps = schedule.epochs * task.steps_per_epoch
    for step in range(min(steps, _CALIBRATION_STEPS)):
        for _ in range(2):  # the first step at a batch shape also builds its kernels
            started = from_first(time.perf_counter)
            stepper.step(step, steps)
        durations.append(from_first(time.perf_counter) - started)
        if sum(durations) > minutes:  # a sixtieth of the budget
            break
    task.model.load_state_dict(weights)
    return fmean(durations)


def _count_steps(task: Task, schedule: Schedule) -> int:
    """The steps in the epochs, or as many of them as fit the time budget."""
    steps = schedule.epochs * task.steps_per_epoch
    if schedule.minutes is None:
        return steps
    affordable = max(round(schedule.minutes * 60 / seconds_per_step(task, schedule, schedule.minutes)), 1)
    if affordable < steps:
        log.info(f"{affordable} of {steps} steps fit in {schedule.minutes:g} minutes")
    return min(steps, affordable)


def _end_epoch(task: Task, schedule: Schedule, run: Run, folder: Path) -> None:
    task.model.eval()
    with torch.no_grad():
        score = from_first(task.dev_score)
    epoch, epochs = (math.ceil(steps / task.steps_per_epoch) for steps in (run.step, run.total_steps))
    entry = {"epoch": epoch, "step": run.step, "seconds": round(run.seconds, 1), "dev": score}
    message = f"epoch {epoch}/{epochs}: dev {task.metric} {score:.2f}"
    if run.losses:
        entry["loss"] = fmean(run.losses)
        remaining = timedelta(seconds=round(run.seconds / run.step * (run.total_steps - run.step)))
        message += f", train loss {entry['loss']:.3f}, {remaining} left"
    log.info(message)
    run.history.append(entry)
    run.losses = []
    run.best[epoch] = copy_weights(task.model)
    run.best = {kept: run.best[kept] for kept in _epochs_by_merit(run)[: schedule.average]}
    write_json(folder / "history.json", {"metric": task.metric, "epochs": run.history})


def _epochs_by_merit(run: Run) -> list[int]:
    ranked = sorted(run.history, key=lambda entry: (entry["dev"], -entry["epoch"]))
    return [int(entry["epoch"]) for entry in ranked]


def _out_of_patience(run: Run, schedule: Schedule) -> bool:
    if schedule.patience is None or run.losses or not run.history:
        return False
    return run.history[-1]["epoch"] - _epochs_by_merit(run)[0] >= schedule.patience
