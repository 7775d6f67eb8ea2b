"""Runs a program, with or without warptally, in a folder that keeps its output and records."""

import contextlib
import functools
import importlib.util
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from gpu.harness.device import Turn, session_folder, take
from support import BUILD, LIBRARY, SOURCE, WARPTALLY, Records

LIMIT_SECONDS = 25
PYTHON_LIMIT_SECONDS = 120
MOST_HANGS = 4
WORKLOADS = SOURCE / "benchmarks" / "workloads"  # the scripts share the benchmarks' model


def scenarios(program, *names):
    return [BUILD / "tests" / "gpu" / program, *names]


def example(name, *arguments):
    return [BUILD / "examples" / name, *arguments]


def script(name, *arguments):
    return [sys.executable, SOURCE / "tests" / "gpu" / "scripts" / name, *arguments]


def needs(*packages):
    absent = [package for package in packages if not importlib.util.find_spec(package)]
    return pytest.mark.skipif(bool(absent), reason=f"needs the Python packages {', '.join(absent)}")


def _search_path(first, variable):
    return os.pathsep.join(filter(None, [str(first), os.getenv(variable)]))


def _log(file, line):
    with open(session_folder() / file, "a") as log:
        print(line, file=log)


class Run:
    """One command, started at once in a process group of its own."""

    def __init__(self, name, command, env=None):
        hangs = session_folder() / "hangs.txt"
        if hangs.exists() and len(hangs.read_text().splitlines()) >= MOST_HANGS:
            pytest.fail(f"not run, because these hung: {hangs.read_text().split()}", pytrace=False)
        self.name = name
        self.killed = False
        self.folder = Path(tempfile.mkdtemp(prefix=f"{name}.", dir=session_folder()))
        words = [str(word) for word in command]
        env = {key: str(value) for key, value in (env or {}).items()}
        self.command = shlex.join([f"{key}={value}" for key, value in env.items()] + words)
        (self.folder / "command").write_text(self.command + "\n")
        with open(self.folder / "stdout", "w") as stdout, open(self.folder / "stderr", "w") as stderr:
            self.process = subprocess.Popen(
                words,
                cwd=self.folder,
                env=os.environ | {"PYTHONPATH": _search_path(WORKLOADS, "PYTHONPATH")} | env,
                stdin=subprocess.PIPE,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def __repr__(self):
        return f"<run {self.name}>"

    def kill(self):
        """Also waits a moment for the rest of the group, which holds the counters until it is gone."""
        if self.killed:
            return
        self.killed = True
        self.process.stdin.close()
        with contextlib.suppress(ProcessLookupError):
            for _ in range(200):
                os.killpg(self.process.pid, signal.SIGKILL)
                self.process.wait()
                time.sleep(0.01)
        self.process.wait()

    def wait_until(self, condition, limit=LIMIT_SECONDS):
        deadline = time.monotonic() + limit
        while not condition():
            if self.process.poll() is not None and not condition():
                pytest.fail(f"ended early: {self.describe()}", pytrace=False)
            if time.monotonic() > deadline:
                _log("hangs.txt", self.name)
                pytest.fail(f"hung for {limit} s: {self.describe()}", pytrace=False)
            time.sleep(0.005)

    def finish(self, limit=LIMIT_SECONDS):
        started = time.monotonic()
        self.process.stdin.close()
        self.wait_until(lambda: self.process.poll() is not None, limit)
        _log("seconds.txt", f"{time.monotonic() - started:6.2f} {self.name}")
        print(self.describe())

    def describe(self):
        return f"{self.name}: {self.command}\nexit {self.status}\n{self.stdout[-600:]}{self.stderr[-2000:]}"

    @property
    def status(self):
        """The exit status, or minus the signal."""
        return self.process.returncode

    @property
    def stdout(self):
        return (self.folder / "stdout").read_text(errors="replace")

    @property
    def stderr(self):
        return (self.folder / "stderr").read_text(errors="replace")

    @property
    def files(self):
        return sorted(self.folder.glob("*.jsonl"))

    @functools.cached_property
    def records(self):
        assert len(self.files) == 1, self.describe()
        return Records.read(self.files[0])


def run(name, command, *, turn=Turn.SHARED, env=None, status=0, limit=LIMIT_SECONDS):
    """Runs the command in its turn. With `status` None, any exit status will do."""
    with contextlib.ExitStack() as stack:
        is_script = any(str(word).endswith(".py") for word in command)
        if is_script:
            limit = max(limit, PYTHON_LIMIT_SECONDS)
        # Imports are slow and need no GPU, so a script makes them and then waits for its stdin to close.
        # `explain` tries the counters before it starts the script, which would take them from another run.
        # So does the library in torchrun's launcher, which starts CUDA itself.
        if is_script and {"explain", "torch.distributed.run"}.isdisjoint(command):
            result = stack.enter_context(Run(name, command, env))
            result.wait_until(lambda: "imported\n" in result.stdout, limit)
            stack.enter_context(take(turn))
        else:
            stack.enter_context(take(turn))
            result = stack.enter_context(Run(name, command, env))
        try:
            result.finish(limit)
        finally:
            result.kill()
    if status is not None and result.status != status:
        pytest.fail(f"expected exit {status}: {result.describe()}", pytrace=False)
    return result


def warptally(*arguments, turn=Turn.NONE, **more):
    return run(arguments[0], [WARPTALLY, *arguments], turn=turn, **more)


def json_of(*arguments):
    return json.loads(warptally(*arguments, "--format", "json").stdout)


def rows_of(result):
    """{kernel: its row of the report}"""
    return {row["kernel"]: row for row in json_of("report", result.folder)}


def without_input(*command):
    """A run's input is a pipe, which a command that repeats the program cannot give it twice."""
    return ["sh", "-c", 'exec "$@" </dev/null', "sh", *command]


def library_path():
    """The variable by which a linked program finds the library under test."""
    return {"LD_LIBRARY_PATH": _search_path(LIBRARY.parent, "LD_LIBRARY_PATH")}


def turn_for(engine):
    return Turn.SHARED if engine == "instrument" else Turn.COUNTERS


def warptally_run(command, options="", engine=None):
    return [
        WARPTALLY,
        "run",
        *(["--engine", engine] if engine else []),
        *shlex.split(options),
        "--",
        *command,
    ]


@contextlib.contextmanager
def ready_job(name, command, options, turn=Turn.COUNTERS):
    """`warptally run OPTIONS -- COMMAND` in its turn, once it says "ready". It then runs to its end."""
    with take(turn), Run(name, warptally_run(command, options)) as host:
        host.wait_until(lambda: "ready" in host.stdout)
        yield host
        host.finish()


def profile(name, command, options="", *, engine=None, turn=None, **more):
    """`warptally run OPTIONS -- COMMAND`. The engine, where given, becomes part of the run's name."""
    name = f"{name}-{engine}" if engine else name
    return run(name, warptally_run(command, options, engine), turn=turn or turn_for(engine), **more)
