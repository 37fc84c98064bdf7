"""Several processes on one training stage, as torchrun starts them.

The first runs the stage as if alone. The others are sent each model that it trains, and train it too, into
a scratch folder.
"""

import logging
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

lazy from torch.distributed.elastic.multiprocessing import SignalException
lazy from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
lazy from torch.distributed.run import main as torchrun

from rehear.errors import UserError
from rehear.formats.contents import CHECKPOINT
from rehear.progress import log
from rehear.stages.artefacts import Artefact
from rehear.stages.job import Job
lazy from rehear.training.devices import choose_device
lazy from rehear.training.parallel import from_first, join_processes, leave_processes, rank


def in_team() -> bool:
    return "RANK" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1


def launch(processes: int, arguments: Sequence[str]) -> None:
    """Run `rehear ARGUMENTS` under torchrun, on this machine."""
    os.environ.update(PYTHONSAFEPATH="1", OMP_NUM_THREADS="1")  # each process sets its own threads
    logging.disable()  # torchrun's account of a failure would bury the process's own
    flags = ["--standalone", "--local-addr=localhost", f"--nproc-per-node={processes}"]
    try:
        torchrun([*flags, "--no-python", sys.executable, "-m", "rehear", *arguments])
    except ChildFailedError, SignalException:
        raise UserError("a training process has stopped; run again to resume") from None


def lead_or_follow[Result](lead: Callable[[], Result], device: str) -> Result | None:
    if not in_team():
        return lead()
    join_processes(choose_device(device))
    result = None
    if rank() == 0:
        result = lead()
        from_first(lambda: None)
    else:
        log.setLevel(logging.ERROR)
        while invitation := from_first(lambda: None):
            _follow(*invitation)
    leave_processes()
    return result


def invite_followers(artefact: Artefact, job: Job) -> None:
    if artefact.trains and in_team():
        from_first(lambda: (artefact, job, (job.folder / CHECKPOINT).exists()))


def _follow(artefact: Artefact, job: Job, resumes: bool) -> None:
    with TemporaryDirectory() as scratch:
        if resumes:  # the first process cannot replace it before this one has taken a step
            shutil.copyfile(job.folder / CHECKPOINT, Path(scratch, CHECKPOINT))
        artefact.make(replace(job, folder=Path(scratch)))
