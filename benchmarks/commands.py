"""Whole commands, timed."""

import os
import subprocess
import sys
import time

REHEAR = [sys.executable, "-m", "rehear"]


def run(*command: object) -> tuple[float, float]:
    """Seconds, and peak GB."""
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - started, usage.ru_maxrss / 1e6
