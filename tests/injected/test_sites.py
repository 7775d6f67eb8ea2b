"""--sites in C++, and the names of PyTorch's NVTX ranges. tests/python has the sites in Python."""

import json
import shutil
import subprocess

import pytest
from support import SOURCE
from support.fake_gpu import FAKES, escaped

THRUST = FAKES / "thrust_program"
THRUST_SOURCE = SOURCE / "tests" / "fake" / "extras" / "thrust_program.cu"
needs_thrust = pytest.mark.skipif(not THRUST.exists(), reason="it is not built under the sanitizers")


def line_of(mark):
    lines = THRUST_SOURCE.read_text().splitlines()
    return next(number for number, text in enumerate(lines, 1) if text.endswith(f"// at: {mark}"))


def sites_of(host, program, env=None):
    run = host.command("run", "--sites", "--", program, env=env)
    assert run.status == 0, run.stderr
    run.rows = host.rows(host.folder, "--by", "site")
    return run


@needs_thrust
def test_the_site_is_the_callers_line_through_stubs_thrust_and_inlining(counters):
    rows = sites_of(counters, THRUST).rows
    assert {row["site_file"] for row in rows} == {str(THRUST_SOURCE)}
    assert {row["site_line"]: (row["site_function"], row["launches"]) for row in rows} == {
        line_of("chevrons"): ("step", 3),
        line_of("thrust"): ("step", 3),
        line_of("main"): ("main", 1),
    }


@needs_thrust
@pytest.mark.parametrize(
    ("how", "reason"), [("--strip-debug", "no_debug_info"), ("--strip-all", "no_own_frame")]
)
def test_without_debug_information_the_line_is_unknown(counters, how, reason):
    program = shutil.copy(THRUST, counters.root)
    subprocess.run(["strip", how, program], check=True)
    installed = counters.root / "site-packages"  # so that the fake's frames are not taken for the program's
    installed.symlink_to(FAKES)
    rows = sites_of(counters, program, {"LD_LIBRARY_PATH": installed}).rows
    assert sum(row["launches"] for row in rows) == 7
    assert {(row["site_line"], row["missing"]["site_line"]) for row in rows} == {(None, reason)}
    assert {row["site_function"] for row in rows} <= (
        {"main", "step"} if reason == "no_debug_info" else {None}
    )


def test_without_addr2line_the_launches_are_kept_and_that_is_told(host):
    run = host.run("launch a times=3", sites=True, env={"PATH": "/nonexistent"})
    assert "binutils" in run.told("sites_incomplete")
    assert [(site["launches"], site["function"]) for site in run.records.of("site")][-1] == (3, None)


def test_records_without_sites_say_how_to_get_them(counters):
    counters.run("launch a times=3")
    folder = counters.folder
    run = counters.command("report", folder, "--by", "site", "--format", "json")
    assert "--sites" in run.stderr
    assert [(row["launches"], row["site_file"]) for row in json.loads(run.stdout)] == [(3, None)]
    assert counters.command("report", folder, "--by", "site,window").status == 2


def test_pytorchs_ranges_group_without_their_numbers(counters):
    names = [
        f"aten::mm, seq = {n}, op_id = {n + 7}, sizes = [[2]], input_op_ids = [({n},0)]" for n in range(3)
    ]
    script = "".join(f"push {escaped(name)}; launch a; pop;" for name in names)
    (totals,) = {each["name"]: each for each in counters.run(script).records.of("range")}.values()
    assert (totals["name"], totals["calls"], totals["launches"]) == ("aten::mm, sizes = [[2]]", 3, 3)


def test_a_full_table_of_range_names_is_told(counters):
    script = "launch a\n" + "".join(f"push step{n}; pop\n" for n in range(16384))
    assert "16384" in counters.run(script).told("too_many_ranges")
