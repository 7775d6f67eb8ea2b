"""Programs that reset, fork, fault, end abruptly or run for long: see programs/lifetimes.cu."""

import os
import random
import signal
import sys
import textwrap
import time

import pytest
from gpu.harness.device import Turn, take
from gpu.harness.runs import Run, profile, run, scenarios, turn_for, warptally, warptally_run
from gpu.harness.tags import all_tags, tags
from support import LIBRARY, cupti_release

ENDINGS = {
    "_exit": 3,
    "abort": -signal.SIGABRT,
    "SIGINT": -signal.SIGINT,
    "SIGTERM": -signal.SIGTERM,
    "handler": 7,
}
KILLS_FOR_EACH_ENGINE = 6


def test_a_reset_and_a_fork_lose_nothing_and_repeat_nothing(engine):
    program = scenarios("hosts", "reset", "fork")
    result = profile("reset-fork", program, "--sample every:2", engine=engine)
    assert result.stdout == run("reset-fork-native", program).stdout
    assert all_tags(result.records) == {"earlier": [1, 1], "later": [3, 3]}
    assert [record["launches"] for record in result.records.of("end")] == [8]
    if engine == "counters":
        assert [totals["timed"] for totals in result.records.kernels.values()] == [2, 2]


def test_a_program_that_only_makes_a_context_gets_a_file_and_no_complaint(engine):
    code = textwrap.dedent("""
        from ctypes import CDLL, byref, c_void_p
        driver, context = CDLL("libcuda.so.1"), c_void_p()
        assert driver.cuInit(0) == driver.cuDevicePrimaryCtxRetain(byref(context), 0) == 0
        assert driver.cuCtxSetCurrent(context) == 0
    """)
    records = profile("only-context", [sys.executable, "-c", code], engine=engine).records
    assert [record["type"] for record in records] == ["run", "end"]


def test_a_fault_shows_the_program_its_own_error_and_keeps_earlier_records(engine):
    result = profile("fault", scenarios("hosts", "fault"), engine=engine, turn=Turn.COUNTERS)
    assert result.stdout == "cudaErrorIllegalAddress\n"
    assert tags(result.records, "earlier") == [1]
    assert result.records.kernels["faulting"]["missing"]["gst_efficiency"] == "gpu_fault"


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_abrupt_end_keeps_its_status_and_the_measured_launches(engine, ending):
    result = profile(ending, scenarios("hosts", f"ending={ending}"), engine=engine, status=ENDINGS[ending])
    assert tags(result.records, "earlier") == [1]
    assert (result.records.kernels["earlier"]["launches"], result.records[-1]["type"]) == (2, "recount")


def test_ctrl_c_loses_no_count(engine):
    command = warptally_run(scenarios("hosts", "until_killed"), engine=engine)
    with take(turn_for(engine)), Run(f"ctrl-c-{engine}", command) as victim:
        victim.wait_until(lambda: victim.stdout.count("\n") >= 100)
        os.killpg(victim.process.pid, signal.SIGINT)
        victim.finish()
    printed = int(victim.stdout.split()[-1])
    assert victim.records.kernels["earlier"]["launches"] in (printed, printed + 1)  # it prints after a launch


@pytest.mark.parametrize(
    ("engine", "release"), [("instrument", "installed"), ("counters", "installed"), ("counters", "12.8")]
)
def test_a_program_can_exit_while_its_threads_launch(engine, release):
    options = cupti_release.option(release)
    command = scenarios("hosts", "exit_while_launching")
    result = profile("exit-launching", command, options, engine=engine, status=4)
    assert tags(result.records, "earlier") == [1]
    assert result.records[-1]["type"] == "end"


def killed(engine, launches, seconds=0):
    """Without a limit on the overhead, every run picks the same launches."""
    env = {"CUDA_INJECTION64_PATH": LIBRARY, "WARPTALLY_ENGINE": engine, "WARPTALLY_OVERHEAD": 100}
    with take(turn_for(engine)), Run(f"kill-{engine}", scenarios("hosts", "until_killed"), env) as victim:
        victim.wait_until(lambda: victim.stdout.count("\n") >= launches)
        time.sleep(seconds)
    return victim


@pytest.fixture(scope="module")
def picks():
    return tags(killed("instrument", 600).records, "earlier")


@pytest.mark.parametrize("seed", range(KILLS_FOR_EACH_ENGINE))
def test_a_killed_program_leaves_every_measured_launch_that_it_had_waited_for(engine, seed, picks):
    victim = killed(engine, 1, random.Random(seed).uniform(0, 0.5) ** 2)
    picked = [n for n in picks if n <= int(victim.stdout.split()[-1])]
    assert picked[0] == 1
    assert tags(victim.records, "earlier")[: len(picked)] == picked
    assert "earlier" in warptally("report", victim.files[0]).stdout


@pytest.mark.slow
class TestLongRun:
    def test_memory_stays_flat_over_10_million_launches_and_100_000_shapes(self, note):
        result = profile("long-run", scenarios("hosts", "long_run"), limit=180)
        one_million, ten_million, shapes = (int(kilobytes) / 1024 for kilobytes in result.stdout.split())
        note(f"MiB: {one_million:.0f} at 1M launches, {ten_million:.0f} at 10M, {shapes:.0f} with shapes")
        assert ten_million <= 1.1 * one_million
        assert shapes <= ten_million + 64
        assert result.records[-1]["launches"] == 10_100_000
