"""Judges `warptally explain` on benchmarks/pairs: its causes, lines and savings.

It also times whole processes in turns with native ones: the pairs, and a PyTorch training run."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from spread import spread

DEFAULT_BUILD = Path(__file__).resolve().parents[1] / "build" / "release"
WITHOUT_LINES = {"", "small_grid", "low_occupancy", "tail_wave", "debug_build"}
RUN_ONCE = ["before", "1", "fitted", "variants", "algorithms", "harmless"]
# Studies end after 30 s, so the findings come from shorter runs. Kernels that print or use the host's memory
# are never repeated, and so need later launches.
JUDGED = [["1", "fitted", "variants"], ["1", "algorithms", "harmless"], ["4", "causes", "double"]]
MOST_FOR_HARMLESS = 0.15
RESNET: list[str | Path] = [sys.executable, Path(__file__).parent / "workloads" / "resnet.py", "100"]


@dataclass(frozen=True)
class Outcome:
    set: str
    kernel: str
    cause: str
    found: str
    line_is_right: bool
    gain: float  # these two are shares of the kernel's time
    saving: float

    @property
    def is_right(self) -> bool:
        return self.found == self.cause and (self.line_is_right or self.cause in WITHOUT_LINES)

    @property
    def is_close(self) -> bool:
        return self.gain / 2 <= self.saving <= self.gain * 2


def seconds_of(*command: str | Path) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, stdin=subprocess.DEVNULL)
    return time.perf_counter() - started


def time_in_turns(title: str, command: list[str | Path], warptally: Path, repeats: int) -> float:
    """The median seconds of whole processes under `explain`."""
    native, ours = [], []
    for _ in range(repeats):
        native.append(seconds_of(*command))
        with tempfile.TemporaryDirectory() as folder:
            ours.append(seconds_of(warptally, "explain", "-o", f"{folder}/run.jsonl", "--", *command))
    print(f"{title}: native {spread(native)}, explain {spread(ours)}", flush=True)
    return statistics.median(ours)


def is_at_fault(kernel: str, file: str, line: int | None) -> bool:
    if not line:
        return False
    lines = (Path(__file__).parent / "pairs" / Path(file).name).read_text().splitlines()
    return lines[line - 1].endswith(f"at fault: {kernel}")


def outcomes(times: str, report: str) -> list[Outcome]:
    rows = {row["kernel"]: row for row in json.loads(report)}
    found = []
    for pair in map(json.loads, times.splitlines()):
        row = rows[pair["kernel"]]
        causes = sorted(pair["cause"].split("+"))
        first = (row["findings"] or [])[: len(causes)]
        found.append(
            Outcome(
                pair["set"],
                pair["kernel"],
                cause="+".join(causes),
                found="+".join(sorted(each["cause"] for each in first)),
                line_is_right=all(is_at_fault(pair["kernel"], each["file"], each["line"]) for each in first),
                gain=1 - pair["after_ns"] / pair["before_ns"],
                saving=(row["estimated_saving_ns"] or 0) / row["estimated_total_ns"],
            )
        )
    return found


def print_verdicts(found: list[Outcome]) -> bool:
    print("| Set | Kernel | Cause | First finding | Gain | Saving |\n|---|---|---|---|--:|--:|")
    for each in found:
        finding = "right" if each.is_right else each.found + " (another line)" * (each.found == each.cause)
        print(
            f"| {each.set} | {each.kernel} | {each.cause} | {finding} | {each.gain:.0%} | {each.saving:.0%} |"
        )
    most = max(each.saving for each in found if not each.cause)
    print(f"\nharmless: at most {most:.0%} is promised")
    met = most <= MOST_FOR_HARMLESS
    for name in sorted({each.set for each in found if each.cause}):
        pairs = [each for each in found if each.set == name]
        right, close = sum(each.is_right for each in pairs), sum(each.is_close for each in pairs)
        print(f"{name}: of {len(pairs)}, {right} are right, and {close} within a factor of two")
        met &= right >= 0.9 * len(pairs) and close >= 0.75 * len(pairs)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=DEFAULT_BUILD, help="the build tree (build/release)")
    parser.add_argument("--no-ncu", action="store_true", help="leave out ncu, which takes most of the time")
    parser.add_argument("--repeats", type=int, default=3, help="turns of native and explain (3)")
    arguments = parser.parse_args()
    if arguments.repeats < 1:
        parser.error("--repeats must be 1 or more")
    warptally, pairs = arguments.build / "bin" / "warptally", arguments.build / "benchmarks" / "pairs"
    ours = time_in_turns("The pairs", [pairs, *RUN_ONCE], warptally, arguments.repeats)
    time_in_turns("100 steps of ResNet-50", RESNET, warptally, arguments.repeats)
    times = subprocess.check_output([pairs, "time"], text=True)
    with tempfile.TemporaryDirectory() as folder:
        for number, part in enumerate(JUDGED):
            seconds_of(warptally, "explain", "-o", f"{folder}/{number}.jsonl", "--", pairs, "before", *part)
        report = subprocess.check_output([warptally, "report", folder, "--format", "json"], text=True)
    met = print_verdicts(outcomes(times, report))
    if not arguments.no_ncu:
        theirs = seconds_of("ncu", "--clock-control", "none", "--set", "full", pairs, *RUN_ONCE)
        print(f"ncu --set full {theirs:.1f} s, which is {theirs / ours:.1f} times as long")
        met &= ours <= theirs / 5
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
