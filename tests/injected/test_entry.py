"""The three ways in, what the library exports and needs, and programs that have no use for it."""

import re
import subprocess
import sys

import pytest
from support import LIBRARY, SOURCE
from support.fake_gpu import SANITIZERS, needed_libraries

SCRIPT = "launch gather grid=4 load=128/32 store=100/5; launch fill grid=2 block=64 load=0/0"


@pytest.mark.parametrize("way", ["preload", "injection", "link"])
def test_every_way_in_gives_the_known_numbers(host, engine, way):
    run = host.run(SCRIPT, way)
    gather, fill = run.launches
    assert (run.status, run.stdout, run.stderr) == (0, "kernels ran 2\n", "")
    assert gather["metrics"] == {"gld_efficiency": 12.5, "gst_efficiency": 62.5}
    assert (gather["counters"]["gld_requested_bytes"], gather["counters"]["gld_sectors"]) == (512, 128)
    assert (fill["id"], fill["kernel"], fill["grid"], fill["block"]) == (1, "fill", [2, 1, 1], [64, 1, 1])
    assert fill["metrics"] == {"gld_efficiency": None, "gst_efficiency": 100}
    assert fill["missing"] == {"gld_efficiency": "no_accesses", "duration_ns": "instrumented"}
    assert run.records[0]["engine"] == engine
    assert (run.records[-1]["launches"], run.records[-1]["dropped"]) == (2, 0)


def test_all_three_ways_at_once_record_each_launch_once(host):
    both = {"CUDA_INJECTION64_PATH": LIBRARY, "LD_PRELOAD": ":".join([*SANITIZERS, str(LIBRARY)])}
    assert host.profile(SCRIPT, "link", both).column("kernel") == ["gather", "fill"]


def test_the_run_and_the_device_are_described(host):
    run = host.run("launch a", label=["size=4", "note=a=b"], env={"OMPI_COMM_WORLD_RANK": 3})
    first, (device,) = run.records[0], run.records.of("device")
    assert list(run.files) == [f"warptally.{first['pid']}.jsonl"]
    assert (first["labels"], first["rank"], first["sample"]) == ({"size": "4", "note": "a=b"}, 3, "auto")
    assert first["command"][0].endswith("fake_host")
    assert (device["name"], device["compute_capability"]) == ("Fake GPU 0", "9.0")
    assert (device["sm_count"], device["max_warps_per_sm"]) == (132, 64)
    assert [metric["name"] for metric in device["metrics"]] == ["gld_efficiency", "gst_efficiency"]


def test_no_symbol_of_ours_meets_the_programs():
    header = (SOURCE / "include" / "warptally" / "warptally.h").read_text()
    api = set(re.findall(r"^WARPTALLY_API .*?(\w+)\(", header, re.MULTILINE))
    listing = subprocess.check_output(["nm", "-D", "--defined-only", "-j", LIBRARY], text=True)
    exported = {symbol.partition("@")[0] for symbol in listing.split()}
    assert exported == api | {"InitializeInjection", "InitializeInjectionNvtx2"}


@pytest.mark.skipif(bool(SANITIZERS), reason="sanitizers need the shared C++ library")
def test_the_library_needs_only_glibc():
    needed = needed_libraries(LIBRARY)
    assert "libc.so.6" in needed
    assert [name for name in needed if not re.match(r"lib(c|m|dl|rt|pthread)\.so|ld-linux", name)] == []


PYTHON_VIEW = """
import os, signal
print(sorted(os.listdir('/proc/self/fd')), len(os.listdir('/proc/self/task')))
print([signal.getsignal(number) for number in range(1, 32)])
print([line for line in open('/proc/self/maps') if 'libcu' in line])
"""


@pytest.mark.parametrize(
    "command",
    [["ls", "/", "/no-such-file"], [sys.executable, "--version"], [sys.executable, "-Ic", PYTHON_VIEW]],
    ids=["ls", "python-version", "python"],
)
def test_a_program_without_cuda_gets_no_file_thread_or_message(counters, command):
    plain = counters.environment(env={"LD_PRELOAD": ":".join(SANITIZERS)})
    preloaded = counters.environment("preload", env={"WARPTALLY_SAMPEL": "all"})
    native, run = (counters.finish(counters.spawn(command, variables)) for variables in (plain, preloaded))
    assert run == native
    assert run.stdout
    assert list(counters.folder.iterdir()) == []


def test_a_program_that_only_uses_nvtx_gets_no_file_thread_or_message(host):
    run = host.run("push step; threads; pop; exit 4")
    assert (run.status, run.files, run.stderr) == (4, {}, "")


def test_a_machine_without_a_gpu_gets_no_file_or_message(host):
    run = host.run("launch a", env={"FAKE_DEVICES": 0})
    assert (run.status, run.stdout, run.files, run.stderr) == (3, "cuInit gave 100\n", {}, "")


@pytest.mark.parametrize(
    ("variable", "value", "hint"),
    [
        ("WARPTALLY_SAMPEL", "all", "WARPTALLY_SAMPLE"),
        ("WARPTALLY_METRICS", "gld_eficiency", "gld_efficiency"),
        ("WARPTALLY_KERNEL", "regex:(", "not a valid regex"),
        ("WARPTALLY_LAUNCH_SKIP", "3x", "3x"),
    ],
)
def test_a_misspelt_setting_is_refused_by_run_and_only_warned_of_by_the_library(host, variable, value, hint):
    refused = host.command("run", script="launch a", env={variable: value})
    assert (refused.status, refused.stdout, refused.files) == (2, "", {})
    assert hint in refused.stderr
    run = host.run("launch a", env={variable: value})
    assert hint in run.told("bad_setting")
    assert run.records.kernels["a"]["launches"] == 1
