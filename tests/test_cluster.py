"""Several training processes, and a real one-node Slurm."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import pytest

from conftest import ROOT, run_program

needs_slurm = pytest.mark.skipif(
    not shutil.which("slurmd", path=f"{os.environ['PATH']}:/usr/sbin"), reason="needs slurm-wlm and munge"
)
BESIDE_SLURM = ROOT / "utils/slurm_node.sh"


def test_two_processes_give_the_gradients_of_one():
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=localhost"]
    output = run_program([*torchrun, "--nproc-per-node=2", ROOT / "tests/two_processes.py"]).stdout
    assert output.count("gradients agree") == 2


def test_two_processes_train_both_models(project):
    for stage, name in [(4, "am"), (6, "nlm")]:
        log = project.run(f"--stage={stage}", f"--stop-stage={stage}", "--force", "--processes=2").stderr
        assert log.count("in 2 processes") == 1
        assert "in 2 processes" in (project.exp / name / "log").read_text()


@needs_slurm
def test_arrays_and_jobs_give_the_results_of_a_local_run(project):
    cpus = os.process_cpu_count()  # the last bits of trained weights depend on the number of threads
    flags = [*project.flags(), "--tag=slurm", "--set=slurm={shards: 2, jobs: {cpus: 1}}"]
    flags += [f"--set=slurm.nlm.cpus={cpus}"]
    for stage in (2, 5, 7):
        run_program([BESIDE_SLURM, sys.executable, "-m", "rehear", "stage", stage, "--force", *flags])
    for name in ("feats/train/feats.ark", "decode/test/nbest.jsonl", "nlm_tuned/model.safetensors"):
        theirs, ours = project.work / "exp/slurm" / name, project.exp / name
        assert theirs.resolve() != ours.resolve()
        assert theirs.read_bytes() == ours.read_bytes()
    assert any("--array=0-1" in path.read_text() for path in project.work.glob("exp/.slurm/*/*.sh"))


@needs_slurm
def test_a_pre_empted_job_runs_again_and_a_killed_one_shows_its_log(tmp_path):
    code = "import test_cluster; test_cluster.submit_troubled_jobs()"
    environment = {"PYTHONPATH": str(ROOT / "tests")}
    output = run_program([BESIDE_SLURM, sys.executable, "-c", code], cwd=tmp_path, env=environment).stdout
    assert output.startswith("second attempt\n")
    assert "for doomed, failed" in output
    assert "last words" in output


def submit_troubled_jobs():
    from rehear.config.schema import Resources, SlurmConfig
    from rehear.errors import UserError
    from rehear.stages import slurm
    from rehear.stages.experiment import Cluster

    slurm._ASK_SECONDS = 0.5
    run = partial(slurm.run_job, resources=Resources(cpus=1), cluster=Cluster(SlurmConfig(), Path.cwd()))
    threading.Thread(target=release_first_job, daemon=True).start()
    print(run(be_pre_empted_once, "pre-empted"))
    try:
        run(be_killed, "doomed")
    except UserError as error:
        print(error)


def release_first_job():
    """Slurm holds a requeued job back for two minutes, so that its old credential cannot be mistaken."""
    while b"BeginTime" not in subprocess.check_output(["squeue", "--format=%r"]):
        time.sleep(0.2)
    time.sleep(3)
    subprocess.run(["scontrol", "update", "job=1", "starttime=now"], check=True)


def be_pre_empted_once():
    if os.environ.get("SLURM_RESTART_COUNT"):
        return "second attempt"
    subprocess.run(["scancel", "--signal=USR2", os.environ["SLURM_JOB_ID"]])
    time.sleep(60)
    return "not interrupted"


def be_killed():
    print("last words", flush=True)
    os.kill(os.getpid(), signal.SIGKILL)
