"""The GPU suite: `python3 -m pytest tests/gpu`. Without a GPU every test is skipped.

TEST_BUILD_DIR names the build tree, and TEST_PREFIX an installed tree to test in its place. Each run's
command, output and records stay in a new folder under TEST_KEEP_DIR, with `seconds.txt` for their times.
"""

import os
import resource
import tempfile

import pytest
from gpu.harness import device


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    """With pytest-xdist, each file or class gets a worker, where its tests share their runs."""
    leading = "PYTEST_XDIST_WORKER" not in os.environ
    if leading and config.pluginmanager.hasplugin("xdist") and device.compute_capability():
        if config.option.numprocesses is None:
            config.option.numprocesses = min(os.cpu_count(), 16)
        config.option.dist = "loadscope"


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: takes a minute; leave it out with -m 'not slow'")
    if "PYTEST_XDIST_WORKER" not in os.environ and device.compute_capability():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # some programs abort on purpose
        parent = os.environ.get("TEST_KEEP_DIR") or tempfile.gettempdir()
        os.makedirs(parent, exist_ok=True)
        os.environ["TEST_SESSION_DIR"] = tempfile.mkdtemp(prefix="gpu-tests-", dir=os.path.abspath(parent))


def pytest_runtest_setup():
    if not device.compute_capability():
        pytest.skip("needs an NVIDIA GPU, and the driver shows none")


@pytest.fixture(scope="module", params=["instrument", "counters"])
def engine(request):
    return request.param


@pytest.fixture
def note(record_property):
    """Prints a finding at the end of the session, whether or not the test passes."""
    return lambda text: record_property("note", text)


def pytest_runtest_logreport(report):
    """At once, as the suite is long, and a job's time limit can come before the summary."""
    if report.failed and "PYTEST_XDIST_WORKER" not in os.environ:
        print(f"\n{report.nodeid}:\n{report.longreprtext}\n{report.capstdout[-4000:]}", flush=True)


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        for name, text in report.user_properties:
            if name == "note":
                terminalreporter.write_line(f"{report.head_line}: {text}")
    if "TEST_SESSION_DIR" in os.environ:
        terminalreporter.write_line(f"Each run's output and records are in {os.environ['TEST_SESSION_DIR']}")
