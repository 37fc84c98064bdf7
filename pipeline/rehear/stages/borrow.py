"""Stages 3 and 4, when the config names another experiment's acoustic model."""

import shutil
from pathlib import Path

from rehear.formats.contents import content_files
from rehear.stages.job import Job


def copy_model(job: Job, source: Path) -> None:
    for path in content_files(source):
        shutil.copyfile(path, job.folder / path.name)
