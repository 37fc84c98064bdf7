"""Stage 5: the acoustic model's log probabilities, kept so that searching again needs no model."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import numpy as np

from rehear.acoustic.model import FRAME_RATE, load_acoustic_model
from rehear.errors import UserError
from rehear.fbank import FRAMES_PER_SECOND
from rehear.formats.ark import open_archive
from rehear.formats.tables import read_table
from rehear.progress import progress
from rehear.stages.job import Job
from rehear.text.emissions import writing_emissions
from rehear.threads import threaded_map
from rehear.training.batching import batch_by_length
from rehear.training.devices import prepare_for_emissions

_BATCH_FRAMES = 40 * FRAMES_PER_SECOND


def make_emissions(job: Job) -> None:
    model, features = load_acoustic_model(job.inputs["am"]), open_archive(job.inputs["feats"], "feats")
    frames = read_table(job.inputs["feats"] / "utt2num_frames")
    ids = list(frames)
    batches = [
        [ids[index] for index in batch]
        for batch in batch_by_length(np.array([int(count) for count in frames.values()]), _BATCH_FRAMES)
    ]
    if features[batches[-1][-1]].shape[1] not in (0, model.bins):
        raise UserError(
            f"the model was trained with features.bins={model.bins}; set that, or run stage 4 first"
        )

    with ExitStack() as files:
        writers = {
            head: files.enter_context(writing_emissions(job.folder, head, units, FRAME_RATE))
            for head, units in model.units.items()
        }
        for batch, results in zip(progress(batches, "emissions"), job.spread(_emit, batches), strict=True):
            for key, by_head in zip(batch, results, strict=True):
                for head, log_probs in by_head.items():
                    writers[head](key, log_probs)


def _emit(job: Job, batches: Sequence[list[str]]) -> Iterator[list[dict[str, np.ndarray]]]:
    # One batch per core is faster than all cores on one batch.
    model = load_acoustic_model(job.inputs["am"]).to(prepare_for_emissions(job.machine.device))
    features = open_archive(job.inputs["feats"], "feats")
    return threaded_map(lambda batch: model.emit([features[key] for key in batch]), batches, job.machine.jobs)
