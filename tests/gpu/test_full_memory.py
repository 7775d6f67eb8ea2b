"""A program may use all of the GPU's memory: see programs/full_memory.cu."""

import re

import pytest
from gpu.harness.device import Turn, take
from gpu.harness.runs import profile, run, scenarios

MODES = ["", "--lines", "-m efficiency,gputime"]


@pytest.fixture(scope="module", autouse=True)
def alone():
    with take(Turn.ALONE):
        yield


def beside_native(scenario, options):
    program = scenarios("hosts", scenario)
    native = run(f"{scenario}-native", program, turn=Turn.NONE)
    profiled = profile(scenario, program, options, turn=Turn.NONE, limit=10)
    assert profiled.stdout == native.stdout
    return native, profiled


@pytest.mark.parametrize("options", MODES)
def test_a_launch_in_full_memory_is_measured_or_has_its_reason(options):
    _, profiled = beside_native("launch_in_full_memory", options)
    totals = profiled.records.kernels["accumulate"]
    if options:
        assert totals["missing"]["gld_efficiency"] in ("low_memory", "replay_too_large")
    else:
        assert totals["metrics"]["gld_efficiency"] == pytest.approx(100 * 2 / 3, abs=0.01)


@pytest.mark.parametrize("options", MODES)
def test_what_measuring_took_is_there_when_the_program_needs_it(options, note):
    (native_got, native_left), (got, left) = (
        map(int, re.search(r"got (\d+) MB, left (\d+)", result.stderr).groups())
        for result in beside_native("fill_after_launches", options)
    )
    refused = left - native_left
    held = native_got - got - refused
    note(f"the program got {native_got - got} MB less, of which {refused} were free")
    # CUPTI keeps 12 or 14 for each context, and the Sanitizer API up to 48 once it has patched.
    assert held <= (50 if options == "--lines" else 24)
    # Now and then the driver does not hand out a little of what it calls free, such as the ring's 8 MB.
    assert refused <= 16
