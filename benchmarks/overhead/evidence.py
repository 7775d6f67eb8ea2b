"""Checks that a tool did the work that it was timed for."""

import csv
import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rows import KERNELS_EACH, MODULES, Case, Row


class TrialFailed(Exception):
    """The run did not end well, or did not do the work."""


@dataclass(frozen=True)
class Evidence:
    measured: int
    seen: int | None = None
    cost: dict[str, float] | None = None  # as the `end` record gives it


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise TrialFailed(problem)


def _require_enough(row: Row, case: Case, measured: int, seen: int | None) -> None:
    distinct = MODULES * KERNELS_EACH if row.workload == "distinct" else 0
    least = {"all": seen or distinct + row.warm_up + case.timed, "none": 0}.get(case.measures, 1)
    _require(measured >= least, f"{measured} launches were measured, not {least}")


def check_ncu(row: Row, case: Case, log: Path) -> Evidence:
    table = csv.DictReader(line for line in log.read_text().splitlines() if line.startswith('"'))
    measured = len({entry["ID"] for entry in table if entry["Metric Value"] != "n/a"})
    _require_enough(row, case, measured, None)
    return Evidence(measured)


def _covered_launches(records: list[dict[str, Any]]) -> int:
    """A shape that ran only between timing windows counts where its kernel has a time to lend it."""
    kernels = {(each["mangled"], each.get("twin")): each for each in records if each["type"] == "kernel"}
    shapes = {
        (each["mangled"], each.get("twin"), *each["grid"], *each["block"]): each
        for each in records
        if each["type"] == "shape"
    }
    borrowing = Counter[tuple[str, int | None]]()
    for shape in shapes.values():
        kernel = shape["mangled"], shape.get("twin")
        if shape.get("missing", {}).get("total_ns") == "between_windows" and kernels[kernel]["timed"]:
            borrowing[kernel] += shape["launches"]
    return sum(
        min(each["timed"] + each.get("estimated", 0) + each["measured"] + borrowing[key], each["launches"])
        for key, each in kernels.items()
    )


def check_warptally(row: Row, case: Case, file: Path, bytes_in_time: int) -> Evidence:
    """Only the launch records that were in the file when the workload's clock stopped count."""
    content = file.read_bytes()
    records = [json.loads(line) for line in content.splitlines()]
    end = records[-1]
    _require(end["type"] == "end" and end["dropped"] == 0, f"the last record is {end}")

    wanted_engine = "instrument" if "--engine instrument" in case.options else "counters"
    _require(records[0]["engine"] == wanted_engine, f"the engine was {records[0]['engine']}")
    launches = [
        record for record in records[: content.count(b"\n", 0, bytes_in_time)] if record["type"] == "launch"
    ]
    measured = [launch["id"] for launch in launches if launch["measured"]]
    _require_enough(row, case, len(measured), end["launches"])
    # A kernel that loads and stores by TMA counts nothing.
    with_counts = sum(any(launch["counters"].values()) for launch in launches)
    _require(with_counts >= 0.8 * len(measured), f"only {with_counts} launches have a count above 0")
    if case.measures == "none":
        _require(not measured, "launches were measured")
    if case.measures == "warm-up":
        _require(max(measured) < row.warm_up, f"launch {max(measured)} was measured")
    if case.options in ("", "-m none"):
        covered = _covered_launches(records)
        _require(
            covered >= 0.99 * end["launches"],
            f"{covered} of {end['launches']} were timed, estimated or measured",
        )
    if case.passes:
        passes = [record["passes"] for record in records if record["type"] == "device"]
        _require(passes == [case.passes], f"the metrics take {passes} passes on this GPU")
    return Evidence(len(measured), end["launches"], end["cost"])
