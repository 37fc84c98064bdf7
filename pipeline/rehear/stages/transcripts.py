"""What every pass leaves for a set."""

from collections.abc import Mapping

from rehear.formats.files import write_lines
from rehear.formats.tables import write_table
from rehear.progress import log
from rehear.report.errors import describe_errors
from rehear.stages.job import Job


def save_transcripts(job: Job, hypotheses: Mapping[str, str]) -> None:
    write_table(job.folder / "text", hypotheses)
    report = describe_errors(job.transcripts("data"), hypotheses, job.speakers("data"))
    write_lines(job.folder / "result.txt", report)
    log.info(report[0].splitlines()[0])
