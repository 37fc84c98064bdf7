"""The making of one artefact, here or as a Slurm job."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from rehear.progress import log
from rehear.stages import store
from rehear.stages.artefacts import STAGES, Artefact
from rehear.stages.experiment import Experiment, Machine
from rehear.stages.job import Job
from rehear.stages.team import invite_followers, lead_or_follow
lazy from rehear.stages.slurm import run_job


def find_current(experiment: Experiment, artefact: Artefact, inputs: Mapping[str, Path]) -> Path | None:
    """A finished folder that needs no making again."""
    if experiment.options.force:
        return None
    for folder in store.finished(store.folder_stem(experiment, artefact, inputs)):
        # An upgrade of rehear must not undo a user's edits to a data dir.
        if store.is_current(folder, artefact) or (artefact.stage == 1 and store.is_edited(folder)):
            return folder
    return None


def make(experiment: Experiment, artefact: Artefact, inputs: Mapping[str, Path]) -> Path:
    """A job finishes its folder by itself, so its work is kept even if the run that submitted it is gone."""
    machine, cluster = experiment.machine, experiment.machine.cluster
    if not (cluster and artefact.resources):
        return _make_here(experiment, artefact, inputs, machine)
    resources = getattr(cluster.settings, artefact.resources)
    work = partial(_make_here, experiment, artefact, inputs, machine.inside_job(resources))
    _announce(artefact, cluster.logs)
    folder = run_job(partial(lead_or_follow, work, machine.device), artefact.name, resources, cluster)
    assert folder, "the first process leads"
    return folder


def _make_here(
    experiment: Experiment, artefact: Artefact, inputs: Mapping[str, Path], machine: Machine
) -> Path:
    stem = store.folder_stem(experiment, artefact, inputs)
    with store.locked(stem):
        if made_meanwhile := find_current(experiment, artefact, inputs):
            return made_meanwhile
        with store.making(stem, artefact, inputs) as folder:
            _announce(artefact, folder / store.LOG)
            job = Job(artefact.name, folder, inputs, machine, experiment.normalisation)
            invite_followers(artefact, job)
            artefact.make(job)
    return folder


def _announce(artefact: Artefact, logs: Path) -> None:
    log.info(f"stage {artefact.stage} ({STAGES[artefact.stage]}): making {artefact.name}")
    log.info(f"  log: {logs}")
