"""`warptally doctor` where it sees no GPU. tests/injected runs it against the fake of NVIDIA's stack."""

import json
from pathlib import Path

import pytest
from support.processes import warptally

NEED_A_GPU = (
    "counter_permission",
    "counter_holders",
    "counter_support",
    "mps",
    "mig",
    "counters_engine",
    "instrument_engine",
)


def doctor(folder, *arguments, **variables):
    return warptally(folder, "doctor", *arguments, env={"CUDA_VISIBLE_DEVICES": ""} | variables)


def checks(folder, *arguments, **variables):
    verdict = json.loads(doctor(folder, "--json", *arguments, **variables).stdout)
    return {check["name"]: check for check in verdict["checks"]}


def test_without_a_gpu_it_fails_and_skips_what_needs_one(tmp_path):
    result = doctor(tmp_path, "--json")
    verdict = json.loads(result.stdout)
    status = {check["name"]: check["status"] for check in verdict["checks"]}
    assert (result.returncode, verdict["ok"], result.stderr) == (1, False, "")
    assert (status["driver"], status["gpu"]) in [("failed", "skipped"), ("ok", "failed")]
    assert {status[name] for name in NEED_A_GPU} == {"skipped"}
    assert not list(tmp_path.iterdir())


def test_each_failure_and_warning_has_a_fix_and_nothing_else_does(tmp_path):
    for check in checks(tmp_path).values():
        assert check.keys() == {"name", "status", "detail", "fix"}
        assert check["detail"]
        assert bool(check["fix"]) == (check["status"] in ("failed", "warning"))


def test_the_text_says_what_the_json_says(tmp_path):
    result = doctor(tmp_path)
    words = " ".join(result.stdout.split())
    assert result.returncode == 1
    for name, check in checks(tmp_path).items():
        fix = f" Fix: {check['fix']}" if check["fix"] else ""
        assert f"{check['status']} {name} {check['detail']}{fix}" in words


def test_it_names_the_copy_of_cupti_and_its_version_without_a_gpu(tmp_path):
    found = checks(tmp_path)["cupti"]
    path, _, rest = found["detail"].partition(", API version ")
    assert found["status"] == "ok"
    assert int(rest.split(".")[0]) >= 24
    link = tmp_path / "chosen.so"
    link.symlink_to(Path(path).resolve(strict=True))
    assert checks(tmp_path, "--cupti-library", "chosen.so")["cupti"]["detail"].startswith(f"{link}, ")


@pytest.mark.parametrize("name", ["cupti", "sanitizer"])
def test_a_named_library_that_does_not_load_fails_and_the_flag_beats_the_variable(tmp_path, name):
    (tmp_path / "text.so").write_text("no library")
    variable = {f"WARPTALLY_{name.upper()}_LIBRARY": "absent.so"}
    by_variable = checks(tmp_path, **variable)[name]
    by_flag = checks(tmp_path, f"--{name}-library", "text.so", **variable)[name]
    assert by_variable["status"] == by_flag["status"] == "failed"
    assert f"--{name}-library" in by_flag["fix"]
    if "built without" not in by_flag["detail"]:
        assert str(tmp_path / "absent.so") in by_variable["detail"]
        assert str(tmp_path / "text.so") in by_flag["detail"]


def test_another_injected_tool_is_a_warning_and_its_name_stays_text(tmp_path):
    tool = '/opt/"other"\x1b[2J.so'
    found = checks(tmp_path, CUDA_INJECTION64_PATH=tool)["other_profiler"]
    assert found["status"] == "warning"
    assert tool in found["detail"]
    assert "\x1b" not in doctor(tmp_path, CUDA_INJECTION64_PATH=tool).stdout


def test_it_explains_the_error_of_a_second_profiler(tmp_path):
    found = checks(tmp_path, CUDA_INJECTION64_PATH="/opt/lib/libwarptally.so")["other_profiler"]
    assert found["status"] == "ok"
    assert "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED (39)" in found["detail"]


def test_a_misspelt_variable_is_a_warning(tmp_path):
    assert checks(tmp_path)["settings"]["status"] == "ok"
    found = checks(tmp_path, WARPTALLY_KERNL="x")["settings"]
    assert found["status"] == "warning"
    assert "Did you mean WARPTALLY_KERNEL" in found["detail"]


def test_the_librarys_question_gets_one_word_whatever_the_variables(tmp_path):
    result = doctor(tmp_path, "--counters", WARPTALLY_KERNL="x", WARPTALLY_SAMPLE="often")
    assert (result.returncode, result.stdout, result.stderr) == (1, "driver_unavailable\n", "")
