"""Stages 4 and 5, when the config names a Hugging Face model."""

from collections.abc import Iterator, Sequence

import numpy as np

from rehear.acoustic.pretrained import PretrainedCtc
from rehear.formats.audio import group_by_recording, open_recording
from rehear.formats.datadir import Utterance, load_data_dir
from rehear.progress import progress
from rehear.recognizer.long_audio import cut_into_pieces
from rehear.stages.job import Job
from rehear.text.emissions import SPELLING, writing_emissions
from rehear.threads import threaded_map
from rehear.training.devices import prepare_for_emissions


def fetch_model(job: Job, name: str) -> None:
    """A copy, so that the experiment works offline and whatever the hub does later."""
    PretrainedCtc(name, prepare_for_emissions("cpu")).save(job.folder)


def make_emissions(job: Job) -> None:
    model = PretrainedCtc(str(job.inputs["am"]), prepare_for_emissions("cpu"))
    groups = group_by_recording(load_data_dir(job.inputs["audio"]))
    with writing_emissions(job.folder, SPELLING, model.units[SPELLING], model.frame_rate) as write:
        for results in progress(job.spread(_emit, groups), "emissions", len(groups)):
            for key, log_probs in results.items():
                write(key, log_probs)


def _emit(job: Job, groups: Sequence[list[Utterance]]) -> Iterator[dict[str, np.ndarray]]:
    model = PretrainedCtc(str(job.inputs["am"]), prepare_for_emissions(job.machine.device))

    def listen(windows: Iterator[np.ndarray]) -> np.ndarray:
        pieces = cut_into_pieces(map(model.listen, windows), model.frame_rate)
        return np.concatenate([piece[SPELLING] for piece in pieces])

    def emit(group: Sequence[Utterance]) -> dict[str, np.ndarray]:
        with open_recording(group[0], job.machine.allow_pipes) as recording:
            return {each.id: listen(recording.windows(each)) for each in group}

    return threaded_map(emit, groups, job.machine.jobs)
