"""Runs each workload native, under ncu and under warptally, side by side, and judges the targets.

A cost for a launch or a step includes the last synchronisation and, under warptally, writing the records.
The record file, or ncu's log, must show that the launches were measured. "Process" is the whole command;
for PyTorch it leaves out Python's imports, except under ncu. Exits 1 if a run failed or a target is missed.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from cubins import compile_distinct_kernels
from evidence import TrialFailed
from results import RowResult, as_json, markdown
from rows import ROWS, Case, Row
from trial import Places, Trial

DEFAULT_BUILD = Path(__file__).resolve().parents[2] / "build" / "release"


def parse_arguments() -> argparse.Namespace:
    names = [row.name for row in ROWS]
    parser = argparse.ArgumentParser(prog="python3 benchmarks/overhead", description=__doc__)
    parser.add_argument("--build", type=Path, default=DEFAULT_BUILD, help="the build tree (build/release)")
    parser.add_argument("--prefix", type=Path, help="an installed tree to take warptally from")
    parser.add_argument(
        "--rows", nargs="+", choices=names, default=names, metavar="ROW", help=", ".join(names)
    )
    parser.add_argument("--repeats", type=int, default=3, help="runs of each case (3); the slowest get fewer")
    parser.add_argument(
        "--cases",
        choices=["all", "targets", "ours"],
        default="all",
        help="all of them, native and those that a target needs, or the latter without ncu",
    )
    parser.add_argument("--json", type=Path, help="write every sample to this file too")
    arguments = parser.parse_args()
    if arguments.repeats < 1:
        parser.error("--repeats must be 1 or more")
    needed = ["nvidia-smi", "nvcc"] + ([] if arguments.cases == "ours" else ["ncu"])
    if absent := [program for program in needed if not shutil.which(program)]:
        parser.error(f"this needs an NVIDIA GPU, and these on the PATH: {', '.join(absent)}")
    return arguments


def describe_gpu() -> dict[str, str]:
    fields = ["name", "compute_cap", "driver_version"]
    query = ["nvidia-smi", "--id=0", f"--query-gpu={','.join(fields)}", "--format=csv,noheader"]
    return dict(zip(fields, subprocess.check_output(query, text=True).strip().split(", "), strict=True))


def chosen_cases(row: Row, choice: str) -> list[Case]:
    needed = {name for target in row.targets for name in (*target.cases, target.against, target.above)}
    cases = [case for case in row.cases if choice == "all" or not needed or case.name in {"native", *needed}]
    return [case for case in cases if choice != "ours" or case.tool != "ncu"]


def run_row(row: Row, cases: list[Case], repeats: int, places: Places) -> RowResult:
    """The cases take turns, so that a drift in the machine's speed falls on all of them."""
    trials = [
        Trial(row, case, places) for turn in range(repeats) for case in cases if turn < case.most_repeats
    ]
    ahead = [trial for trial in trials if row.quantity == "step" and trial.case.tool != "ncu"]
    result = RowResult(row)
    try:
        for trial in ahead:
            trial.start()
        for trial in ahead:
            trial.wait_for_imports()
        for trial in trials:
            if trial.case.name not in result.failures:
                record(trial, result)
    finally:
        for trial in trials:
            trial.stop()
    return result


def record(trial: Trial, result: RowResult) -> None:
    try:
        sample = trial.measure()
    except TrialFailed as failure:
        result.failures[trial.case.name] = str(failure)
        print(f"{' '.join(trial.command)}: {failure}\n{trial.output[-1500:]}", file=sys.stderr, flush=True)
    else:
        result.samples.setdefault(trial.case.name, []).append(sample)
    shutil.rmtree(trial.folder)


def main() -> int:
    arguments = parse_arguments()
    gpu = describe_gpu()
    print(f"{gpu['name']}, driver {gpu['driver_version']}, {os.cpu_count()} CPU cores\n", flush=True)
    rows = [row for name in arguments.rows for row in ROWS if row.name == name]
    results: list[RowResult] = []
    with tempfile.TemporaryDirectory() as scratch:
        build = arguments.build.resolve()
        places = Places(build, (arguments.prefix or build).resolve(), Path(scratch))
        if any(row.workload == "distinct" for row in rows):
            compile_distinct_kernels(places.cubins, f"sm_{gpu['compute_cap'].replace('.', '')}")
        for row in rows:
            results.append(run_row(row, chosen_cases(row, arguments.cases), arguments.repeats, places))
            print(markdown(results[-1]) + "\n", flush=True)
            if arguments.json:
                arguments.json.write_text(
                    json.dumps({"gpu": gpu, "rows": list(map(as_json, results))}, indent=1)
                )
    missed = any(verdict.word == "MISSED" for result in results for verdict in result.verdicts)
    return int(missed or any(result.failures for result in results))


if __name__ == "__main__":
    sys.exit(main())
