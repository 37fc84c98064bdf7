"""Kills, Ctrl-C and a full disk, at random moments of the tiny recipe."""

import multiprocessing
import os
import resource
import signal
import sys
import threading
from itertools import count
from random import Random

import pytest

from conftest import ROOT, Project, rehear, write

# Each attempt is forked from a process that has done the slow imports.
FORKS = multiprocessing.get_context("forkserver")
STAGE_MODULES = [f"rehear.stages.{path.stem}" for path in ROOT.glob("pipeline/rehear/stages/[a-z]*.py")]
FORKS.set_forkserver_preload([*STAGE_MODULES, "rehear.cli.main", "torch._dynamo", "pytest", "hypothesis"])


def attempt(flags, log, fault, writes, delay):
    """Run the stages as run.sh would. The fault comes `delay` seconds after the given number of writes."""
    from rehear.cli.main import main
    from rehear.training import loop

    os.setsid()
    os.dup2(os.open(log, os.O_WRONLY), 2)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    loop.CHECKPOINT_SECONDS, seen = 0, count(1)

    def strike():
        if fault == "full disk":
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        else:
            os.kill(os.getpid(), {"kill": signal.SIGKILL, "Ctrl-C": signal.SIGINT}[fault])

    def watch(event, _):
        if event == "os.rename" and next(seen) == writes:
            threading.Timer(delay, strike).start() if delay else strike()

    sys.addaudithook(watch)
    for stage in range(1, 11):
        sys.argv = ["rehear", "stage", str(stage), *map(str, flags)]
        try:
            main()
        except SystemExit as end:
            if end.code:
                raise


def run_until_done(project, faults, chance, most_writes):
    """The faults that struck, and all that was printed."""
    struck, printed = [], ""
    for fault in [*faults, None]:
        reading, writing = os.pipe()  # which no limit on files touches
        moment = (
            (chance.randint(1, most_writes), chance.choice([0, chance.random() / 20])) if fault else (0, 0)
        )
        log = f"/proc/{os.getpid()}/fd/{writing}"
        process = FORKS.Process(target=attempt, args=(project.flags(), log, fault, *moment))
        process.start()
        threading.Thread(target=lambda p=process, w=writing: (p.join(), os.close(w))).start()
        with os.fdopen(reading) as stream:
            printed += stream.read()
        if not process.exitcode:
            return struck, printed
        struck.append(fault)
    raise AssertionError(printed)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_thirty_kills_ctrl_c_and_a_full_disk_change_no_result(finished, tmp_path):
    faults, chance, struck, printed = [*["kill"] * 5, "Ctrl-C", "full disk"] * 20, Random(0), [], ""
    results = ["am/model.safetensors", "nlm_tuned/model.safetensors", "decode/test/nbest.jsonl"]
    while struck.count("kill") < 30:  # a fast machine gets further between faults, and may need two runs
        project = Project(tmp_path / str(len(struck)))
        project.recipe = finished.recipe
        more, output = run_until_done(project, faults, chance, most_writes=12)
        assert more
        struck, printed = struck + more, printed + output
        for name in [*results, "rescore/dev/text", "rescore/test/text"]:
            assert (project.exp / name).read_bytes() == (finished.exp / name).read_bytes(), name
    assert "Traceback" not in printed, printed
    assert "File too large" in printed
    assert "resuming at step" in printed


def test_clean_removes_only_what_nothing_links_to_and_can_be_made_again(project):
    flags = ["clean", "--workdir", project.work]
    assert rehear(*flags).stdout == ""
    project.run("--set", "ngram.order=2", "--stop-stage", "3", "--tag", "other")
    link = project.work / "exp/other/lang/ngram"
    unused, edited = link.resolve(), project.work / "exp/.store/lang-ngram-0123456789abcdef-1"
    link.unlink()
    write(edited / "done.json", (unused / "done.json").read_text())
    write(edited / "notes.txt", "mine")
    write(project.work / "exp/.store/am-0123456789abcdef-1/checkpoint.safetensors", "")
    write(project.work / "dump/mine/notes.txt", "mine")
    before = set(project.work.glob("*/.store/[!.]*")) | set(project.work.glob("dump/[!.]*"))
    assert rehear(*flags).stdout.split(" MB  ")[1:] == [f"{unused}\n"]
    assert unused.exists()
    rehear(*flags, "--remove")
    assert [path for path in before if not path.exists()] == [unused]
    assert project.made() == []
