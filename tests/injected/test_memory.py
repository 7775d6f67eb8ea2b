"""Programs that run for days."""

import re

import pytest
from support.fake_gpu import SANITIZERS

pytestmark = pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer's own memory hides ours")


def peaks_mb(run):
    return [int(size) / 1024 for size in re.findall(r"VmHWM:\s*(\d+) kB", run.stdout)]


def test_memory_stays_flat_from_one_million_launches_to_ten(host):
    host.hang_seconds = 900
    run = host.profile("launch a ns=1 times=1000000; peak_memory; launch a ns=1 times=9000000; peak_memory")
    early, late = peaks_mb(run)
    # A leak of 3 bytes a launch would show. Less can be the bounded queues, which fill as the scheduler
    # pleases and are a large part of this small process. tests/gpu holds a real one to 10%.
    assert late - early < 24
    assert (run.records.kernels["a"]["launches"], run.records[-1]["dropped"]) == (10_000_000, 0)


def test_memory_and_measuring_stay_bounded_with_100000_shapes(host):
    script = "use; peak_memory; launch a ns=1 times=100000 step=1; peak_memory"
    run = host.profile(script, overhead=100)  # the same picks, whatever the load
    before, after = peaks_mb(run)
    assert after - before < 64
    assert len(run.measured) < 2000
    assert run.launches[-1]["id"] > 50_000
    assert run.records.kernels["a"]["launches"] == 100_000


def test_a_kernel_takes_under_7_kb(counters):
    # At that, the 6,000 kernels of benchmarks/overhead leave a third of its 64 MB for buffers and code.
    kernels = "; ".join(f"launch kernel_{number} ns=1" for number in range(6000))
    run = counters.profile(f"use; peak_memory; {kernels}; sync; warptally flush; peak_memory", "link")
    before, after = peaks_mb(run)
    assert len(run.records.kernels) == 6000
    assert (after - before) * 1024 / 6000 < 7
