"""Work that runs as Slurm jobs, through submitit. Their scripts and logs stay in exp/.slurm/."""

import pickle
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import submitit

from rehear.config.schema import Resources, TrainingResources
from rehear.errors import UserError, describe_fault
from rehear.formats.files import replacing
from rehear.progress import log, log_to_stderr
from rehear.stages.experiment import Cluster

_REQUEUES = 100  # after time limits; pre-emptions do not count
_LOOK_SECONDS, _ASK_SECONDS = 0.2, 10.0  # between looks for a result, and between questions to Slurm
_LOG_LINES = 30


def run_job[Result](work: Callable[[], Result], name: str, resources: Resources, cluster: Cluster) -> Result:
    with _submitted([work], name, resources, cluster) as (job,):
        return _wait_for(job, name)


def run_array[Result](
    shards: Sequence[Callable[[], Iterable[Result]]], name: str, cluster: Cluster
) -> Iterator[Result]:
    """All that the shards yield, in order. It passes through files, so memory stays flat."""
    cluster.logs.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=cluster.logs, prefix="shards") as scratch:
        paths = [Path(scratch, str(number)) for number in range(len(shards))]
        works = [partial(_save_items, *pair) for pair in zip(shards, paths, strict=True)]
        with _submitted(works, name, cluster.settings.jobs, cluster) as jobs:
            for job, path in zip(jobs, paths, strict=True):
                _wait_for(job, name)
                with path.open("rb") as stream:
                    while stream.peek(1):
                        yield pickle.load(stream)  # our own, from a folder that only this user can write
                path.unlink()


def _save_items(shard: Callable[[], Iterable], path: Path) -> None:
    with replacing(path) as scratch, scratch.open("wb") as stream:
        for item in shard():
            pickle.dump(item, stream, pickle.HIGHEST_PROTOCOL)


class _Requeued(submitit.helpers.Checkpointable):
    """After pre-emption or a time limit it is simply called again, and the work resumes from its folder."""

    def __call__(self, work: Callable[[], Any]) -> tuple[bool, Any]:
        log_to_stderr()
        if submitit.JobEnvironment().num_tasks > 1:
            submitit.helpers.TorchDistributedEnvironment().export(
                set_cuda_visible_devices=False, overwrite=True
            )
        try:
            return True, work()
        except (UserError, OSError) as error:
            log.error(describe_fault(error))
            return False, None


@contextmanager
def _submitted(
    works: Sequence[Callable[[], Any]], name: str, resources: Resources, cluster: Cluster
) -> Iterator[list[submitit.Job]]:
    """An error or Ctrl-C cancels the jobs."""
    name, nodes, processes = name.replace("/", "-"), 1, 1
    if isinstance(resources, TrainingResources):
        nodes, processes = resources.nodes, resources.processes or resources.gpus or 1
    cluster.logs.mkdir(parents=True, exist_ok=True)
    folder = mkdtemp(dir=cluster.logs, prefix=f"{name}-")  # Slurm may hand out an old job's number again
    executor = submitit.SlurmExecutor(folder, max_num_timeout=_REQUEUES)
    executor.update_parameters(
        job_name=name,
        nodes=nodes,
        ntasks_per_node=processes,
        cpus_per_task=resources.cpus,
        gpus_per_node=resources.gpus or None,
        mem=f"{round(resources.memory * 1024)}M",
        time=max(round(resources.hours * 60), 3),  # the warning to stop comes 90 s before the end
        partition=resources.partition,
        constraint=resources.constraint,
        account=cluster.settings.account,
        qos=cluster.settings.qos,
        wckey=None,
        stderr_to_stdout=True,
        srun_args=["--kill-on-bad-exit", f"--cpus-per-task={resources.cpus}"],
    )
    try:
        jobs = executor.map_array(_Requeued(), works)
    except submitit.core.utils.FailedJobError as error:
        raise UserError(
            f"Slurm refused the job for {name}; check the config's slurm section: {error}"
        ) from None
    log.info(f"{name}: Slurm job {jobs[0].job_id}{f' and {len(jobs) - 1} more' * (len(jobs) > 1)}")
    try:
        yield jobs
    except BaseException:
        subprocess.run(["scancel", "--quiet", *(job.job_id for job in jobs)])
        raise


def _wait_for(job: submitit.Job, name: str) -> Any:
    """submitit's own wait asks sacct, and so never ends for a killed job where Slurm keeps no accounts."""
    first, asked, misses = job.task(0), time.monotonic(), 0

    def has_returned() -> bool:
        # An exception is not the end: Slurm may kill the very command by which the job has requeued itself.
        return first.paths.result_pickle.exists() and not first.exception()

    while misses < 2 and not has_returned():  # a shared disk may show the file late
        time.sleep(_LOOK_SECONDS)
        if time.monotonic() - asked > _ASK_SECONDS:
            asked, misses = time.monotonic(), 0 if _is_queued(job.job_id) else misses + 1
    if has_returned():
        succeeded, result = first.result()
        if succeeded:
            return result
    lines = [line for line in (job.stdout() or "").splitlines() if not line.startswith("submitit INFO")]
    heading = f"Slurm job {job.job_id}, for {name}, failed. Its log, {first.paths.stdout}, ends:"
    raise UserError("\n  ".join([heading, *(lines[-_LOG_LINES:] or ["(nothing: it never started)"])]))


def _is_queued(job_id: str) -> bool:
    """Or running. While Slurm gives no answer, it may still be."""
    answer = subprocess.run(["squeue", "--noheader", f"--jobs={job_id}"], capture_output=True, text=True)
    return "Invalid job id" not in answer.stderr if answer.returncode else bool(answer.stdout.strip())
