"""`attach` and `top` on benchmarks/workloads/server.py, which replays a CUDA graph, and on busy threads."""

import json
import re
import subprocess
import sys

import pytest
from gpu.harness.device import Turn, take
from gpu.harness.runs import (
    PYTHON_LIMIT_SECONDS,
    WORKLOADS,
    Run,
    needs,
    ready_job,
    scenarios,
    warptally,
    warptally_run,
)
from support import WARPTALLY, cupti_release


def poke(server):
    server.process.stdin.write(b"\n")
    server.process.stdin.flush()


def state_of(server):
    lines = server.stdout.count("\n")
    poke(server)
    server.wait_until(lambda: server.stdout.count("\n") > lines, PYTHON_LIMIT_SECONDS)
    return json.loads(server.stdout.splitlines()[-1])


@pytest.fixture(scope="module")
def server():
    with Run("server", warptally_run([sys.executable, WORKLOADS / "server.py"], "--dormant")) as run:
        run.wait_until(lambda: "imported\n" in run.stdout, PYTHON_LIMIT_SECONDS)
        with take(Turn.COUNTERS):
            poke(run)
            state_of(run)
            yield run
            run.finish()
        assert run.status == 0, run.describe()


class TestBusyThreads:
    @pytest.mark.parametrize("way", ["launch", "replay", "capture", "flood"])
    def test_visits_end_and_leave_every_thread_its_results(self, way, note):
        with ready_job("busy_server", scenarios("hosts", f"busy_server={way}"), "--dormant") as host:
            for options in (["-m", "none"], ["-m", "bounds"], ["-m", "efficiency"]):
                visit = warptally("attach", host.process.pid, "--duration", "200ms", *options, limit=10)
                assert sum(kernel["launches"] for kernel in visit.records.kernels.values()) > 0
        wrong, worst = zip(*(line.split() for line in host.stdout.splitlines()[1:]), strict=True)
        note(f"worst request: {max(map(float, worst))} s")
        assert (host.status, wrong) == (0, ("0",) * 8)
        if way != "capture":  # no launch is counted while a capture is open
            measured = [launch for launch in visit.records.launches if launch["measured"]]
            assert {launch["metrics"]["gld_efficiency"] for launch in measured} == {12.5}
            assert visit.records.kernels["increment"]["metrics"]["gld_efficiency"] == 12.5

    @pytest.mark.parametrize("release", ["12.8", "13.1", "13.2"])
    def test_earlier_code_is_read_with_other_releases_of_cupti(self, release):
        options = f"--dormant {cupti_release.option(release)}"
        with ready_job(f"cupti{release}", scenarios("hosts", "busy_server=launch"), options) as host:
            visit = warptally("attach", host.process.pid, "--duration", "200ms", "-m", "efficiency")
        assert host.status == 0, host.describe()
        assert visit.records.kernels["increment"]["metrics"]["gld_efficiency"] == 12.5

    @pytest.mark.parametrize("release", ["installed", "12.8"])
    @pytest.mark.parametrize(("way", "options"), [("launch", "--dormant"), ("replay", "--dormant --lines")])
    def test_a_job_survives_many_visits(self, release, way, options):
        """A fault in a visit's start or end hits a launching thread only now and then."""
        options += f" {cupti_release.option(release)}"
        with ready_job(f"visits-{release}", scenarios("hosts", f"busy_server={way}"), options) as host:
            for _ in range(12):
                visit = warptally("attach", host.process.pid, "--duration", "200ms", "-m", "efficiency")
                assert visit.records.kernels["increment"]["metrics"]["gld_efficiency"] == 12.5
        assert host.status == 0, host.describe()

    def test_attach_waits_for_a_program_that_is_just_starting(self):
        command = warptally_run(scenarios("hosts", "busy_server=launch"), "--dormant")
        with take(Turn.COUNTERS), Run("starting", command) as host:
            visit = warptally("attach", host.process.pid, "--duration", "3s")
            host.finish()
        assert (host.status, visit.records.kernels["increment"]["launches"] > 0) == (0, True)

    @pytest.mark.parametrize("metrics", ["none", "bounds", "efficiency"])
    def test_a_silent_capture_is_kept_or_the_visit_says_so_and_fails(self, metrics, note):
        with ready_job("quiet_capture", scenarios("hosts", "quiet_capture"), "--dormant") as host:
            visit = warptally("attach", host.process.pid, "--duration", "500ms", "-m", metrics, status=None)
        outcome = (host.stdout.split()[-1], visit.status, "capture_broken" in visit.records.notices)
        note(str(outcome))
        assert outcome == ("kept", 0, False) or (metrics, outcome) == ("efficiency", ("broken", 1, True))

    @pytest.mark.parametrize(
        ("way", "options", "status"),
        [("plain", "--dormant", 0), ("graph", "--dormant", 0), ("graph", "--dormant --lines", 2)],
    )
    def test_sampling_does_not_wait_for_a_kernel_that_waits_for_the_host(self, way, options, status):
        with ready_job(f"waiter-{way}", scenarios("hosts", f"answers_at_the_end={way}"), options) as host:
            warptally("attach", host.process.pid, "--duration", "300ms", status=status)
        assert (host.status, host.stdout) == (0, "ready\nhost met\n"), host.describe()


@needs("torch")
def test_attach_gives_the_bounds_of_nodes_and_of_plain_launches(server):
    visit = warptally("attach", server.process.pid, "--duration", "2s")
    assert "tensor cores" in visit.stdout
    assert {bool(launch.get("graph")) for launch in visit.records.launches if launch["measured"]} == {
        True,
        False,
    }


@needs("torch")
def test_top_gives_times_bounds_and_efficiencies(server):
    last = warptally("top", server.process.pid, "--interval", "1s", "--count", "3").stdout.split("Process ")[
        -1
    ]
    assert re.search(r"GPU idle ~\d+%", last) and "tensor cores" in last and "~100.0" in last


@needs("torch")
def test_fifty_visits_with_kills_leave_results_and_memory_as_they_were(server, note):
    def visit(number):
        options = ["-m", ["bounds", "efficiency", "none"][number % 3], "--duration", "100ms"]
        command = [WARPTALLY, "attach", str(server.process.pid), "-o", f"{number}.visit", *options]
        client = subprocess.Popen(
            command, cwd=server.folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        assert b"collecting in 1 process" in client.stderr.readline()
        if number % 5 == 4:
            client.kill()
        client.communicate(timeout=30)
        server.wait_until(lambda: '"type":"end"' in (server.folder / f"{number}.visit").read_text())

    for number in range(3):  # the first load NVIDIA's libraries
        visit(number)
    before = state_of(server)
    for number in range(3, 51):
        visit(number)
    after = state_of(server)
    grown_kb = after["host_kb"] - before["host_kb"]
    note(f"worst request: {after['worst_s']:.3f} s; host memory grew by {grown_kb} kB")
    assert after["wrong"] == 0
    assert grown_kb < 50_000
    assert before["device_free"] - after["device_free"] < 16 << 20
