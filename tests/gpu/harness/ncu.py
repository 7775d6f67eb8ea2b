"""Nsight Compute, as a second opinion."""

import collections
import csv
import shutil

import pytest
from gpu.harness.device import Turn
from gpu.harness.runs import run


def measure(name, command, metrics, *options, turn=Turn.COUNTERS):
    """{kernel: {metric: value}} for the last launch of each kernel, in bytes, nanoseconds and per second."""
    if not shutil.which("ncu"):
        pytest.skip("needs ncu on the PATH")
    ncu = ["ncu", "--clock-control", "none", "--csv", "--print-units", "base", "--log-file", "ncu.csv"]
    ncu += ["--print-kernel-base", "function", "--metrics", ",".join(metrics), *options]
    result = run(name, [*ncu, *command], turn=turn, env={"LC_ALL": "C"}, status=None, limit=60)
    lines = (result.folder / "ncu.csv").read_text().splitlines()
    assert result.status == 0, [line for line in lines if line.startswith("==")][-10:]
    values = collections.defaultdict(dict)
    for row in csv.DictReader(line for line in lines if line.startswith('"')):
        if row["Metric Value"] != "n/a":
            values[row["Kernel Name"]][row["Metric Name"]] = float(row["Metric Value"].replace(",", ""))
    assert values, lines
    return dict(values)
