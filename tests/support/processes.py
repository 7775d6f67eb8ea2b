"""Drives `warptally run` and `warptally sweep` around a stand-in for a CUDA program."""

import os
import subprocess
import sys
import time
from pathlib import Path

from support import WARPTALLY

STAND_IN = [sys.executable, "-I", "-S", str(Path(__file__).with_name("stand_in.py"))]


def start(folder, *arguments, env=None, **options):
    inherited = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = inherited | (env or {})
    return subprocess.Popen(
        [WARPTALLY, *arguments], cwd=folder, env=environment, text=True, **pipes | options
    )


def finish(process, stdin=None):
    stdout, stderr = process.communicate(stdin, timeout=120)
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def warptally(folder, *arguments, **options):
    return finish(start(folder, *arguments, **options))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def is_running(pid):
    try:
        return Path(f"/proc/{int(pid)}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
