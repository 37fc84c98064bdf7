"""Stages 4 and 5, when the config names a Hugging Face model."""

from collections.abc import Sequence

import numpy as np

from rehear.acoustic.pretrained import PretrainedCtc
from rehear.formats.audio import group_by_recording, read_utterances
from rehear.formats.datadir import Utterance, load_data_dir
from rehear.progress import progress
from rehear.stages.job import Job
from rehear.text.emissions import SPELLING, writing_emissions
from rehear.threads import threaded_map
from rehear.training.devices import prepare_device


def fetch_model(job: Job, name: str) -> None:
    """A copy, so that the experiment works offline and whatever the hub does later."""
    PretrainedCtc(name, prepare_device("cpu", threads=1)).save(job.folder)


def make_emissions(job: Job) -> None:
    model = PretrainedCtc(str(job.inputs["am"]), prepare_device(job.machine.device, threads=1))

    def emit(group: Sequence[Utterance]) -> list[tuple[str, np.ndarray]]:
        audio = read_utterances(group, job.machine.allow_pipes)
        return [
            (each.id, model.listen(samples)[SPELLING]) for each, samples in zip(group, audio, strict=True)
        ]

    groups = group_by_recording(load_data_dir(job.inputs["audio"]))
    with writing_emissions(job.folder, SPELLING, model.units[SPELLING], model.frame_rate) as write:
        for results in progress(threaded_map(emit, groups, job.machine.jobs), "emissions", len(groups)):
            for key, log_probs in results:
                write(key, log_probs)
