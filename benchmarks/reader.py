"""Times `warptally report` against a Python loop of json.loads over the same record file. Needs no GPU.

python3 benchmarks/reader.py build/release/bin/warptally
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PYTHON_LOOP = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"
BATCH = 10_000


@dataclass
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float


def line(record: dict[str, object]) -> str:
    return json.dumps(record, separators=(",", ":")) + "\n"


def launch_after_id(index: int, chance: random.Random) -> str:
    """A measured launch of one kernel, as the library writes it, from after its id and start."""
    sectors = chance.randrange(1000, 4_000_000)
    requested = chance.randrange(4 * sectors, 32 * sectors)
    record: dict[str, object] = {
        "kernel": f"stencil_{index}",
        "demangled": f"void solver::stencil_{index}<float, 256>(float const*, float*, int)",
        "mangled": f"_ZN6solver12stencil_{index}IfLi256EEEvPKT_PS1_i",
        "device": 0,
        "context": 1,
        "stream": 7,
        "grid": [1 + index % 512, 1, 1],
        "block": [256, 1, 1],
        "nvtx": ["step"],
        "duration_ns": None,
        "measured": True,
        "metrics": {"gld_efficiency": 100 * requested / (32 * sectors), "gst_efficiency": 100.0},
        "counters": {
            "gld_requested_bytes": requested,
            "gld_sectors": sectors,
            "async_requested_bytes": 0,
            "async_sectors": 0,
            "gst_requested_bytes": 32 * sectors,
            "gst_sectors": sectors,
        },
        "missing": {"duration_ns": "instrumented"},
    }
    return line(record)[1:]


def records(launches: int, kernels: int) -> Iterator[bytes]:
    chance = random.Random(1)
    tails = [launch_after_id(index, chance) for index in range(kernels)]
    yield line(
        {"type": "run", "schema": 1, "pid": 1, "host": "n1", "command": ["./app"], "labels": {}}
    ).encode()
    for first in range(0, launches, BATCH):
        yield "".join(
            f'{{"type":"launch","id":{i},"start_ns":{1_790_000_000 * 10**9 + 5000 * i},{chance.choice(tails)}'
            for i in range(first, min(first + BATCH, launches))
        ).encode()
    yield line({"type": "end", "launches": launches, "dropped": 0}).encode()


def measure(command: list[str], feed: Iterator[bytes] | None = None) -> Cost:
    # Through GNU time, because a child of this process would inherit its peak memory.
    with tempfile.NamedTemporaryFile("r") as usage:
        start = time.perf_counter()
        timed = ["time", "-o", usage.name, "-f", "%U %S %M", *command]
        with subprocess.Popen(timed, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as child:
            assert child.stdin is not None
            child.stdin.writelines(feed or [])
        wall_s = time.perf_counter() - start
        if child.returncode != 0:
            sys.exit(f"{command[0]} failed with status {child.returncode}")
        user_s, system_s, peak_kib = map(float, usage.read().split())
    return Cost(wall_s, user_s + system_s, peak_kib * 1024 / 1e6)


def show(name: str, costs: list[Cost]) -> Cost:
    walls, cpus = [cost.wall_s for cost in costs], [cost.cpu_s for cost in costs]
    median = Cost(statistics.median(walls), statistics.median(cpus), max(cost.peak_mb for cost in costs))
    print(
        f"{name:<36} wall {median.wall_s:6.2f} s ({min(walls):.2f} to {max(walls):.2f})"
        f"  CPU {median.cpu_s:6.2f} s ({min(cpus):.2f} to {max(cpus):.2f})  peak {median.peak_mb:.0f} MB"
    )
    return median


def require_all_read(csv: Path, launches: int) -> None:
    header, *rows = (row.split(",") for row in csv.read_text().splitlines())
    read = sum(int(row[header.index("launches")]) for row in rows)
    if read != launches:
        sys.exit(f"the report has {read} of {launches} launches")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warptally", help="an optimised build of the command")
    parser.add_argument("--launches", type=int, default=1_000_000)
    parser.add_argument("--kernels", type=int, default=6000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        file, csv = Path(folder, "records.jsonl"), Path(folder, "report.csv")
        with file.open("wb") as out:
            out.writelines(records(options.launches, options.kernels))
        print(
            f"{options.launches} launches of {options.kernels} kernels, {file.stat().st_size / 1e6:.0f} MB;"
            f" Python {sys.version.split()[0]}, {os.cpu_count()} cores, medians of {options.repeats}"
        )
        report = [options.warptally, "report", "-o", str(csv)]
        loop = [sys.executable, "-c", PYTHON_LOOP, str(file)]
        rounds = [(measure(loop), measure([*report, str(file)])) for _ in range(options.repeats)]
        require_all_read(csv, options.launches)
        python = show("json.loads loop", [costs[0] for costs in rounds])
        ours = show("warptally report, to CSV", [costs[1] for costs in rounds])
        by_wall, by_cpu = python.wall_s / ours.wall_s, python.cpu_s / ours.cpu_s
        print(f"{by_wall:.1f} times as fast by wall time, {by_cpu:.1f} by CPU time")

        tenfold = measure([*report, "/dev/stdin"], records(10 * options.launches, options.kernels))
        require_all_read(csv, 10 * options.launches)
        show("ten times the launches, from a pipe", [tenfold])


if __name__ == "__main__":
    main()
