"""Stage 5: the bias lists that apply to a set, gathered into one file."""

from collections.abc import Sequence
from pathlib import Path

from rehear.bias.lists import merge_lists, read_bias_lists, write_bias_lists
from rehear.progress import log
from rehear.stages.job import Job

LISTS_FILE = "lists.jsonl"


def gather_lists(job: Job, paths: Sequence[Path]) -> None:
    lists, speakers = (
        merge_lists([read_bias_lists(path, job.normalisation) for path in paths]),
        job.speakers("data"),
    )
    write_bias_lists(job.folder / LISTS_FILE, lists, {*speakers, *speakers.values()})
    served = len(speakers) if lists.for_all else sum(bool(lists.owners(*pair)) for pair in speakers.items())
    (log.info if served else log.warning)(f"{served} of {len(speakers)} utterances have a bias list")
