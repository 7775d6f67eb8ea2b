"""`warptally run` and `warptally doctor`, end to end."""

import fcntl
import json
import re

import pytest

SCRIPT = "launch tidy load=128/4 times=2; launch wasteful grid=64 load=128/32 times=2; say done; sync; exit 3"


def test_run_ends_with_the_worst_kernel_first_and_the_programs_status(host, engine):
    run = host.command("run", "--engine", engine, script=SCRIPT)
    wasteful, tidy = [line for line in run.stderr.splitlines() if re.search(r"\b(tidy|wasteful)\b", line)][:2]
    assert (run.status, run.stdout, run.records[0]["engine"]) == (3, "done\n", engine)
    assert "wasteful" in wasteful
    assert "12.5" in wasteful
    assert "tidy" in tidy
    assert f"Records: {next(iter(run.files))}" in run.stderr


def test_run_gathers_the_files_of_workers_wherever_they_run(counters):
    worker = counters.script("launch from_worker")
    script = f"chdir ..; fork; exec {worker}; end; reap; launch from_parent"
    run = counters.command("run", script=script)
    assert len(run.files) == 2
    assert "from_worker" in run.stderr
    assert "from_parent" in run.stderr
    alone = counters.command("run", "--target-processes", "application-only", script=script)
    assert list(alone.records.kernels) == ["from_parent"]


@pytest.mark.parametrize(("script", "env"), [("exit 0", {}), ("launch a", {"FAKE_DEVICES": 0})])
def test_run_says_that_it_saw_no_kernel(counters, script, env):
    run = counters.command("run", script=script, env=env)
    assert "no CUDA kernel was seen" in run.stderr
    assert run.files == {}


def test_run_summarises_a_program_that_was_killed(host, engine):
    run = host.command("run", "--engine", engine, script="launch wasteful load=128/32; sync; raise 9")
    assert run.status == -9
    assert "12.5" in run.stderr


def test_runs_summary_names_the_engine_for_graph_nodes(counters):
    run = counters.command(
        "run", script="capture stream=s; launch a stream=s; instantiate g stream=s; replay g"
    )
    assert run.stderr.count("--engine instrument") >= 2


def doctor(host, *flags, **env):
    """The checks that are not ok, by name."""
    run = host.command("doctor", "--json", *flags, env=env)
    report = json.loads(run.stdout)
    assert run.status == (0 if report["ok"] else 1)
    assert report["ok"] == all(check["status"] != "failed" for check in report["checks"])
    return {check["name"]: check for check in report["checks"] if check["status"] != "ok"}


def test_doctor_measures_its_kernel_on_both_engines_of_a_healthy_machine(auto):
    assert doctor(auto) == {}
    run = auto.command("doctor")
    assert (run.status, run.files) == (0, {})
    assert "Fake GPU 0" in run.stdout
    assert re.findall(r"^ok +(\w+)_engine", run.stdout, re.MULTILINE) == ["counters", "instrument"]


@pytest.mark.parametrize(
    ("env", "check", "fix"),
    [
        ({"FAKE_DEVICES": 0}, "gpu", "driver"),
        ({"FAKE_COUNTERS": "denied"}, "counter_permission", "NVreg_RestrictProfilingToAdminUsers=0"),
        ({"FAKE_COUNTERS": "unsupported"}, "counter_support", "--engine instrument"),
        ({"FAKE_CUPTI_VERSION": 22}, "cupti", "--cupti-library"),
        ({"FAKE_DRIVER_VERSION": 12060, "FAKE_CUPTI_VERSION": 130001}, "cupti", "no newer than the driver"),
        ({"FAKE_FAIL": "cuptiRangeProfilerDecodeData:1"}, "counters_engine", ""),
        ({"FAKE_FAIL": "sanitizerPatchModule:1"}, "instrument_engine", ""),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else None,
)
def test_doctor_names_what_is_wrong_and_its_fix(auto, env, check, fix):
    checks = doctor(auto, **env)
    assert [name for name, each in checks.items() if each["status"] == "failed"] == [check]
    assert fix in checks[check]["fix"]
    assert env.get("FAKE_FAIL", "").partition(":")[0] in checks[check]["detail"]


def test_doctor_finds_another_holder_and_still_tries_the_instrumenting_engine(auto):
    with open(auto.root / "counters", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        checks = doctor(auto)
    assert checks["counter_holders"]["status"] == "failed"
    assert checks["counters_engine"]["status"] == "skipped"
    assert "instrument_engine" not in checks


def test_doctor_finds_mps(auto):
    (auto.root / "control").touch()
    assert (
        "nvidia-cuda-mps-control" in doctor(auto, CUDA_MPS_PIPE_DIRECTORY=auto.root, FAKE_MPS=1)["mps"]["fix"]
    )


def test_doctor_and_the_library_give_the_same_fix(auto):
    fix = doctor(auto, FAKE_COUNTERS="denied")["counter_permission"]["fix"]
    assert auto.run("launch a", env={"FAKE_COUNTERS": "denied"}).told("counters_denied").endswith(fix)
