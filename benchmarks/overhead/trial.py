"""One process of one case."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from evidence import Evidence, TrialFailed, check_ncu, check_warptally
from rows import KERNELS_EACH, MODULES, Case, Row

WORKLOADS = Path(__file__).resolve().parents[1] / "workloads"
IMPORT_LIMIT_SECONDS = 120
MEGABYTES_PER_KB = 1024 / 1e6


@dataclass(frozen=True)
class Places:
    build: Path
    prefix: Path
    scratch: Path

    @property
    def cubins(self) -> Path:
        return self.scratch / "cubins"


@dataclass(frozen=True)
class Sample:
    value: float  # in the row's unit
    process_seconds: float  # for PyTorch under warptally or native, without Python's imports
    peak_megabytes: float | None
    evidence: Evidence | None
    profile: str | None  # where the counters engine says that its time went


def workload_command(row: Row, case: Case, places: Places) -> list[str]:
    if row.workload == "train":
        timed = f"{case.timed}s" if row.by_clock else str(case.timed)
        return [sys.executable, str(WORKLOADS / "train.py"), str(row.warm_up), timed, row.precision]
    if row.workload == "resnet":
        return [sys.executable, str(WORKLOADS / "resnet.py"), str(case.timed), case.tool]
    if row.workload == "generate":
        return [sys.executable, str(WORKLOADS / "generate.py"), str(case.timed)]
    program = places.build / "benchmarks" / ("launches_census" if row.quantity == "memory" else "launches")
    sizes = {"distinct": [MODULES, KERNELS_EACH], "threads": [row.threads]}.get(row.workload, [row.warm_up])
    return [str(program), row.workload, *map(str, sizes), str(case.timed)]


def tool_command(case: Case, places: Places) -> list[str]:
    options = shlex.split(case.options)
    if case.tool == "ncu":
        return ["ncu", "--clock-control", "none", "--csv", "--log-file", "ncu.csv", *options]
    if case.tool == "warptally":
        return [
            str(places.prefix / "bin" / "warptally"),
            "run",
            "--log-level",
            "debug",
            "-o",
            "records.jsonl",
            *options,
            "--",
        ]
    return []


class Trial:
    def __init__(self, row: Row, case: Case, places: Places) -> None:
        self.row, self.case = row, case
        self.folder = Path(tempfile.mkdtemp(prefix=f"{row.name}-{case.tool}-", dir=places.scratch))
        self.command = tool_command(case, places) + workload_command(row, case, places)
        self.env = os.environ | {"BENCHMARK_CUBINS": str(places.cubins)}
        if case.tool == "warptally":
            self.env["BENCHMARK_LIBRARY"] = str(places.prefix / "lib" / "libwarptally.so")
        if case.tool == "bare trace":
            self.env["CUDA_INJECTION64_PATH"] = str(places.build / "benchmarks" / "libbare_trace.so")
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> subprocess.Popen[bytes]:
        """The PyTorch workload stops after its imports, so it may be started ahead of its turn."""
        if self.process is None:
            with open(self.folder / "output", "w") as output:
                self.process = subprocess.Popen(
                    self.command,
                    cwd=self.folder,
                    env=self.env,
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,
                )
        return self.process

    def wait_for_imports(self) -> None:
        deadline = time.monotonic() + IMPORT_LIMIT_SECONDS
        while self.start().poll() is None and "imported" not in self.output and time.monotonic() < deadline:
            time.sleep(0.05)

    def stop(self) -> None:
        if self.process and self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)

    @property
    def output(self) -> str:
        return (self.folder / "output").read_text(errors="replace")

    def measure(self) -> Sample:
        """Raises TrialFailed."""
        started = time.perf_counter()
        process = self.start()
        # A wait with a timeout would poll, and so round the time up.
        alarm = threading.Timer(self.case.limit_seconds, self.stop)
        alarm.start()
        try:
            process.communicate()
            seconds = time.perf_counter() - started
        finally:
            alarm.cancel()
        if seconds >= self.case.limit_seconds:
            raise TrialFailed(f"not finished after {self.case.limit_seconds} s")
        if process.returncode != 0:
            log = self.folder / "ncu.csv"
            errors = re.findall("==ERROR== .*", log.read_text()) if log.exists() else []
            raise TrialFailed(" ".join([f"exit status {process.returncode}", *errors[:2]]))
        return self._sample(seconds)

    def _sample(self, process_seconds: float) -> Sample:
        printed: dict[str, float] = {}
        for line in self.output.splitlines():
            if line.startswith('{"'):
                printed |= json.loads(line)
        if self.row.quantity == "memory":
            kilobytes = printed["library_heap_kb"] + printed["library_pages_kb"] + printed["shared_kb"]
            if self.case.tool == "warptally" and not printed["library_heap_kb"]:
                raise TrialFailed("none of the library's allocations was seen")
            value = kilobytes * MEGABYTES_PER_KB
        elif self.row.quantity == "process":
            value = process_seconds
        else:
            value = printed["seconds"] / printed.get("steps", self.case.timed)
        peak = printed["peak_kb"] * MEGABYTES_PER_KB if "peak_kb" in printed else None
        profile = re.search("counting took [1-9].*", self.output)
        evidence = self._evidence(int(printed["record_bytes"]))
        return Sample(value, process_seconds, peak, evidence, profile[0] if profile else None)

    def _evidence(self, record_bytes: int) -> Evidence | None:
        if self.case.tool == "ncu":
            return check_ncu(self.row, self.case, self.folder / "ncu.csv")
        if self.case.tool == "warptally":
            return check_warptally(self.row, self.case, self.folder / "records.jsonl", record_bytes)
        return None
