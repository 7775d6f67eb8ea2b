"""Medians, verdicts, and their tables."""

import dataclasses
import statistics
from dataclasses import dataclass, field
from typing import Any

from rows import Row, Target
from trial import Sample

UNITS = {"launch": ("µs a launch", 1e6), "step": ("ms a step", 1e3), "process": ("s", 1), "memory": ("MB", 1)}


@dataclass
class Verdict:
    claim: str
    value: float | None
    limit: float
    is_ratio: bool

    @property
    def word(self) -> str:
        return "not run" if self.value is None else "met" if self.value <= self.limit else "MISSED"

    def show(self, number: float | None) -> str:
        if number is None:
            return ""
        if not self.is_ratio:
            return figure(number)
        return f"1/{figure(1 / number)}" if self.limit < 1 and 0 < number < 1 else f"{number:.2f}×"


@dataclass
class RowResult:
    row: Row
    samples: dict[str, list[Sample]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def median(self, case: str) -> float | None:
        if case in self.failures or case not in self.samples:
            return None
        return statistics.median(sample.value for sample in self.samples[case])

    def judge(self, target: Target) -> Verdict:
        medians = {case: value for case in target.cases if (value := self.median(case)) is not None}
        best = min(medians, key=lambda case: medians[case], default=target.cases[0])
        claim = best + (f" against {target.against}" if target.against else "")
        claim += f", above {target.above}" if target.above else ""
        floor = self.median(target.above) if target.above else 0
        baseline = self.median(target.against) if target.against else 1
        value = None
        if medians and floor is not None and baseline is not None:
            value = (medians[best] - floor) / (baseline - floor if target.against else 1)
        return Verdict(claim, value, target.limit, target.against is not None)

    @property
    def verdicts(self) -> list[Verdict]:
        return [self.judge(target) for target in self.row.targets]


def figure(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"


def _table(header: list[str], lines: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *lines])


def _case_cells(samples: list[Sample], scale: float) -> list[str]:
    values = [sample.value * scale for sample in samples]
    last = samples[-1]
    counts = [last.evidence.measured, last.evidence.seen] if last.evidence else []
    return [
        figure(statistics.median(values)),
        f"{figure(min(values))} to {figure(max(values))}" if len(values) > 1 else "",
        str(len(values)),
        " of ".join(f"{count:,}" for count in counts if count is not None),
        figure(statistics.median(sample.process_seconds for sample in samples)),
        figure(last.peak_megabytes) if last.peak_megabytes else "",
    ]


def _profile(case: str, sample: Sample) -> list[str]:
    lines = [sample.profile] if sample.profile else []
    if sample.evidence and sample.evidence.cost:
        costs = (f"{part.removesuffix('_ns')} {ns / 1e6:.0f}" for part, ns in sample.evidence.cost.items())
        lines.append(f"its own account, in ms, is {', '.join(costs)}")
    return [f"{case}: {line}." for line in lines]


def markdown(result: RowResult) -> str:
    unit, scale = UNITS[result.row.quantity]
    cases = [[name, f"failed: {cause}", *[""] * 5] for name, cause in result.failures.items()]
    cases += [
        [name, *_case_cells(samples, scale)]
        for name, samples in result.samples.items()
        if name not in result.failures
    ]
    verdicts = [
        [each.claim, each.show(each.value), each.show(each.limit), each.word] for each in result.verdicts
    ]
    header = ["Tool", f"Median, {unit}", "Spread", "Runs", "Launches measured", "Process, s", "Peak RSS, MB"]
    return "\n\n".join(
        [
            f"### {result.row.title} (`{result.row.name}`)",
            result.row.method,
            _table(header, cases),
            *([_table(["Target", "Found", "At most", "Verdict"], verdicts)] if verdicts else []),
            *(line for name, runs in result.samples.items() for line in _profile(name, runs[-1])),
        ]
    )


def as_json(result: RowResult) -> dict[str, Any]:
    """Times are in seconds, and memory in MB."""
    verdicts = [dataclasses.asdict(verdict) | {"verdict": verdict.word} for verdict in result.verdicts]
    return dataclasses.asdict(result) | {"verdicts": verdicts}
