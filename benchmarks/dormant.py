"""Compares servers' requests natively, dormant, and dormant after an attach. The processes take turns."""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
PAIRS = 3
TURNS = 7


class Server:
    """It serves a batch of requests for each line that it reads, and is idle between them."""

    def __init__(self, command: list[str], stack: contextlib.ExitStack) -> None:
        pipe = subprocess.PIPE
        self.process = stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True))

    def read(self) -> str:
        assert self.process.stdout
        return str(self.process.stdout.readline())

    def mean_seconds(self) -> float:
        print(file=self.process.stdin, flush=True)
        return float(json.loads(self.read())["mean_s"])

    def visit(self, warptally: str) -> None:
        command = [warptally, "attach", str(self.process.pid), "--duration", "300ms"]
        with tempfile.TemporaryDirectory() as folder:
            attach = subprocess.Popen(
                command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            while attach.poll() is None:
                self.mean_seconds()
        if attach.returncode != 0:
            sys.exit(f"attach ended with status {attach.returncode}")


def print_ratios(title: str, pairs: list[tuple[Server, Server]]) -> None:
    times = [[(native.mean_seconds(), ours.mean_seconds()) for _ in range(TURNS)] for native, ours in pairs]
    ratios = [statistics.median(ours / native for native, ours in turns) for turns in times]
    native_us = 1e6 * statistics.median(native for turns in times for native, _ in turns)
    spread = f"{min(ratios):.3f} to {max(ratios):.3f}"
    print(
        f"{title}: {statistics.median(ratios):.3f} times the native {native_us:.1f} us ({spread})", flush=True
    )


def compare(name: str, command: list[str], warptally: str) -> None:
    with contextlib.ExitStack() as stack:
        dormant = [warptally, "run", "--dormant", "--", *command]
        pairs = [(Server(command, stack), Server(dormant, stack)) for _ in range(PAIRS)]
        for server in (server for pair in pairs for server in pair):
            server.read()
            server.mean_seconds()
        print_ratios(f"{name}, dormant", pairs)
        for _, ours in pairs:
            ours.visit(warptally)
        print_ratios(f"{name}, after an attach", pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--build", type=Path, default=HERE.parent / "build" / "release", help="the build tree"
    )
    build = parser.parse_args().build.resolve()
    warptally = str(build / "bin" / "warptally")
    compare(
        "A graph server's request", [sys.executable, str(HERE / "workloads" / "server.py"), "200"], warptally
    )
    compare("A tiny launch", [str(build / "benchmarks" / "launches"), "serve", "10000"], warptally)


if __name__ == "__main__":
    main()
