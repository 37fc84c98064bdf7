"""Stage 1: Kaldi data dirs."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from rehear.config.recipe import local_reader
from rehear.errors import UserError
from rehear.formats.audio import group_by_recording, measure_utterances
from rehear.formats.audio_folders import load_transcribed
from rehear.formats.datadir import Seconds, save_data_dir
from rehear.progress import log
from rehear.stages.job import Job
from rehear.text.normalise import normalise
from rehear.text.tags import readings
from rehear.threads import threaded_map


def make_data_dir(job: Job, source: Path, layout: str) -> None:
    if not source.is_dir():
        raise UserError(f"{source}: no such folder; run stage 0 first (--stage 0), or pass --corpus")
    read = load_transcribed if layout == "kaldi" else local_reader(layout, "read_utterances")
    utterances = []
    for utterance in read(source):
        if utterance.text is None:
            raise UserError(f"{source}: there is no 'text' file, and a recipe's sets need transcripts")
        utterances.append(replace(utterance, text=normalise(readings(utterance.text)[0], job.normalisation)))
    if not utterances:
        raise UserError(f"{source}: found no utterances in the layout '{layout}'")
    durations: dict[str, Seconds] = {}
    measure = partial(measure_utterances, allow_pipes=job.machine.allow_pipes)
    for measured in threaded_map(measure, group_by_recording(utterances), job.machine.jobs):
        durations |= measured
    save_data_dir(job.folder, utterances, durations)
    speakers = len({utterance.speaker for utterance in utterances})
    log.info(f"{len(utterances)} utterances, {speakers} speakers, {sum(durations.values()) / 3600:.2f} hours")
