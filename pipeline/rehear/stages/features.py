"""Stage 2: filterbank features."""

from collections.abc import Iterator, Sequence
from functools import partial

from rehear.config.schema import FeatureConfig
from rehear.features import Features, extract_features, write_features
from rehear.formats.audio import group_by_recording
from rehear.formats.datadir import Utterance, load_data_dir
from rehear.stages.job import Job


def make_features(job: Job, settings: FeatureConfig) -> None:
    groups = group_by_recording(load_data_dir(job.inputs["data"]))
    write_features(job.folder, job.spread(partial(_extract, settings), groups), len(groups))


def _extract(
    settings: FeatureConfig, job: Job, groups: Sequence[list[Utterance]]
) -> Iterator[list[Features]]:
    return extract_features(groups, settings, job.machine.jobs, job.machine.allow_pipes)
