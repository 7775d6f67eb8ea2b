"""The default sampling against the truth: see programs/rhythms.cu."""

import itertools

import pytest
from gpu.harness.device import Turn
from gpu.harness.runs import json_of, profile, scenarios, warptally


def truth(good, bad):
    return 100 * (good + bad) / (good + 8 * bad)


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        ("period=181", truth(2, 1)),
        ("period=18", truth(1, 1)),
        ("period=1811", truth(3, 1)),
        ("period=11811", truth(4, 1)),
        ("skewed_shapes", truth(sum(range(201)), 3000 * 256)),
        ("late_change", truth(3, 1)),
    ],
)
def test_the_estimate_is_within_five_points(engine, scenario, expected, note):
    # Beside other processes, a measured launch would cost the budget several times as much.
    result = profile(scenario, scenarios("launches", scenario), engine=engine, turn=Turn.ALONE)
    kernel = result.records.kernels["gather"]
    estimate = kernel["metrics"]["gld_efficiency"]
    note(f"{estimate:.1f}% for {expected:.1f}%, from {kernel['measured']} of {kernel['launches']} launches")
    assert estimate == pytest.approx(expected, abs=5)


def test_the_gate_passes_a_program_against_itself_and_fails_its_fall():
    def record(period):
        return profile("gated", scenarios("launches", f"period={period}"), turn=Turn.ALONE).files[0]

    same = [record(181) for _ in range(6)]
    for baseline, file in itertools.permutations(same, 2):
        warptally("check", file, "--baseline", baseline)
    warptally("check", record(8), "--baseline", same[0], status=1)


def test_a_short_kernels_time_from_the_counters_is_marked_and_bounds_the_traced_one(note):
    def row(options):
        result = profile(
            "short", scenarios("launches", "period=1"), options, engine="counters", turn=Turn.ALONE
        )
        rows = json_of("report", result.files[0])
        return next(each for each in rows if each["kernel"] == "gather")

    traced, counted = row("-m none"), row("-m bounds --sample all")
    note(f"{counted['mean_ns']:.0f} ns from the counters, {traced['mean_ns']:.0f} from the trace")
    assert "counted_time" in counted["caveats"]
    assert counted["total_ns_low"] <= traced["estimated_total_ns"]
