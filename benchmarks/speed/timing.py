"""Seconds and peak memory."""

import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def run_command(arguments):
    """The seconds and megabytes of a whole `semcom` command."""
    with tempfile.TemporaryFile() as remarks:
        start = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, "-m", "semcom", *arguments], stdout=subprocess.DEVNULL, stderr=remarks
        )
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        taken = time.perf_counter() - start
        remarks.seek(0)
        if child.returncode not in (0, 3):  # In fading some lines are lost, and `receive` then ends with 3.
            raise RuntimeError(remarks.read().decode())
    return taken, usage.ru_maxrss / _PER_MB


def in_process(function, *arguments):
    """What a function returns in a new process, and that process's megabytes."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_memory, function, *arguments).result()


def _with_memory(function, *arguments):
    sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115
    return function(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _PER_MB
