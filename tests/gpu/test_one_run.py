"""`explain` gets samples and lines in one run, and changes no result: see programs/once.cu."""

import shlex

import pytest
from gpu.harness.device import Turn
from gpu.harness.runs import json_of, ready_job, run, scenarios, warptally
from support import SOURCE, cupti_release

LINES = (SOURCE / "tests" / "gpu" / "programs" / "once.cu").read_text().splitlines()


@pytest.fixture(scope="module", params=["installed", "12.8", "13.1"])
def explain(request):
    library = shlex.split(cupti_release.option(request.param))
    return lambda scenario, *options: warptally(
        "explain", *library, *options, "--", *scenarios("once", scenario), turn=Turn.ALONE
    )


def line_of(comment):
    (number,) = [number for number, text in enumerate(LINES, 1) if text.endswith(f"// {comment}")]
    return number


def studied(result):
    return {each["kernel"] for each in result.records.of("study")}


def costliest_line(result, kernel):
    return json_of("report", result.folder, "-k", kernel, "--by", "line")[0]


def assert_known_waits(result, note):
    load, barrier = (costliest_line(result, f"waits_{what}") for what in ("for_a_load", "at_a_barrier"))
    note(f"{load['time_percent']:.0f}% for the load, {barrier['time_percent']:.0f}% for the barrier")
    assert (load["line"], load["stall"]) == (line_of("the far load"), "a load of 4 B from global memory")
    assert (barrier["line"], barrier["stall"]) == (line_of("the barrier"), "other warps at a barrier")
    assert min(load["time_percent"], barrier["time_percent"]) > 50


def test_only_what_nobody_could_tell_is_repeated(explain):
    result = explain("in_place")
    assert result.stdout == run("in-place", scenarios("once", "in_place")).stdout
    assert studied(result) == {"in_device_memory", "by_atomics", "as_one_grid", "in_a_pool", "in_a_symbol"}
    assert {each["launches"] for each in result.records.kernels.values()} == {1}
    assert (result.records.notices, result.records[-1]["dropped"]) == ([], 0)


def test_after_a_reset_no_code_is_patched(explain):
    result = explain("across_a_reset")
    assert result.stdout == run("reset", scenarios("once", "across_a_reset")).stdout
    assert (studied(result), result.records.notices) == ({"in_device_memory"}, [])


def test_beside_another_thread_later_launches_serve(explain):
    alone = explain("second_thread=1")
    assert (studied(alone), alone.records.of("hot_line")) == (set(), [])
    assert "--rerun" in alone.stderr
    result = explain("second_thread=8")
    assert result.stdout == run("second-thread", scenarios("once", "second_thread=8")).stdout
    assert studied(result) == {"beside_a_thread"}
    assert result.records.of("hot_line")
    totals = result.records.kernels["beside_a_thread"]
    assert (totals["launches"], totals["timed"]) == (8, 7)


@pytest.mark.parametrize("way", ["plain", "graph"])
def test_a_wait_is_booked_to_the_line_that_caused_it(explain, way, note):
    result = explain(f"known_waits={way}")
    assert result.records.notices == []
    assert_known_waits(result, note)
    assert f"(from once.cu:{line_of('its call')})" in result.stderr
    found = max(
        (each for each in result.records.of("hot_line") if "for_a_load" in each["mangled"]),
        key=lambda each: each["found"],
    )
    assert found["line"] == line_of("its use")


@pytest.mark.parametrize("release", ["installed", "12.8"])
@pytest.mark.parametrize(("way", "options"), [("plain", "--dormant"), ("graph", "--dormant --lines")])
def test_attach_gives_the_same_lines_again_and_again(release, way, options, note):
    options += f" {cupti_release.option(release)}"
    with ready_job(f"served-{way}", scenarios("once", f"served={way}"), options, Turn.ALONE) as host:
        visits = [warptally("attach", host.process.pid, "--duration", "2s") for _ in range(2)]
    assert host.status == 0, host.describe()
    for visit in visits:
        assert (visit.records.notices, "waits_for_a_load" in studied(visit)) == ([], True)
        assert_known_waits(visit, note)
        assert "Uncoalesced load" in visit.stdout and "Serial section" in visit.stdout
