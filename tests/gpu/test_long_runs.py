"""Timing in windows against timing every launch, and counting again after letting go."""

import pytest
from gpu.harness.device import Turn
from gpu.harness.runs import json_of, needs, profile, scenarios, script
from support import cupti_release

# What docs/method.md says is timed. The windows of new kernels come on top.
FIRST_LAUNCHES, LAUNCHES_A_SECOND, OUT_OF_TURN = 50_000, 2_500, 10 * 512


def times_of(name, command, options):
    result = profile(name, command, options, turn=Turn.ALONE, limit=120)
    assert result.records[-1]["dropped"] == 0
    rows = json_of("report", *result.files)
    return result.records, {row["mangled"]: row for row in rows}


def assert_estimates_hold(name, command, note):
    _, exact = times_of(f"{name}-exact", command, "-m none")
    records, rows = times_of(name, command, "")
    assert {key: row["launches"] for key, row in rows.items()} == {
        key: row["launches"] for key, row in exact.items()
    }
    timed = sum(row["timed"] for row in rows.values())
    assert timed <= FIRST_LAUNCHES + LAUNCHES_A_SECOND * records[-1]["wall_ns"] / 1e9 + OUT_OF_TURN
    assert timed < records[-1]["launches"]
    errors = [
        rows[key]["estimated_total_ns"] / row["total_ns"] - 1
        for key, row in exact.items()
        if row["estimated_time_percent"] > 1
    ]
    note(f"{min(errors):+.1%} to {max(errors):+.1%}, from {timed} launches; cost {records[-1]['cost']}")
    assert max(map(abs, errors)) <= 0.05
    return records


def test_windows_give_the_times_of_a_busy_gpu_and_lose_no_launch_in_flight(note):
    records = assert_estimates_hold("windows", scenarios("launches", "past_the_first_window"), note)
    for kernel in records.kernels.values():
        assert kernel["timed"] + kernel["estimated"] + kernel["measured"] == kernel["launches"]


def test_the_interval_of_a_time_holds_rare_slow_launches(note):
    def row(options):
        (only,) = times_of("rarely-slow", scenarios("launches", "rarely_slow"), options)[1].values()
        return only

    true_ns, windowed = row("-m none")["total_ns"], row("")
    note(f"{true_ns:.3g} ns, within {windowed['total_ns_low']:.3g} to {windowed['total_ns_high']:.3g}")
    assert windowed["total_ns_low"] <= true_ns <= windowed["total_ns_high"]


@needs("torch")
def test_windows_give_the_times_of_a_training_run(note):
    assert_estimates_hold("windows-torch", script("with_pytorch.py", "long_training"), note)


@pytest.mark.parametrize("release", ["installed", "12.8"])
def test_the_counters_are_taken_again_for_a_new_kernel(release):
    options = cupti_release.option(release)
    result = profile("busy_threads", scenarios("launches", "busy_threads"), options, turn=Turn.ALONE)
    kernels = result.records.kernels
    assert kernels["gather"]["launches"] == 400_000
    assert kernels["seldom"]["metrics"]["gst_efficiency"] == pytest.approx(100)
    assert result.records.of("notice") == []


def test_tracing_comes_and_goes_beside_another_threads_memsets_and_copies():
    result = profile("memsets", scenarios("launches", "beside_memsets"), "--sample every:2", turn=Turn.ALONE)
    assert result.records.kernels["gather"]["launches"] == 600
