"""Filters, NVTX ranges, cudaProfilerStart and the table of API calls: see programs/selection.cu."""

import pytest
from gpu.harness.runs import profile, scenarios
from gpu.harness.tags import all_tags, tag_of, tags

NAMES = scenarios("hosts", "names")
RANGES = scenarios("hosts", "ranges")


def totals(records, kind):
    return {record["name"]: record for record in records.of(kind)}


@pytest.fixture(scope="module")
def ranges(engine):
    return profile("ranges", RANGES, "--sample all", engine=engine).records


def test_skip_and_count_apply_after_the_name_filters(engine):
    options = "--sample all -k alpha -k exact:beta --exclude 'regex:two$' --launch-skip 1 --launch-count 4"
    records = profile("names", NAMES, options, engine=engine).records
    assert all_tags(records) == {"beta": [30, 31], "alpha_one": [11, 12]}
    assert [launch["id"] for launch in records.launches] == [2, 4, 6, 8]
    assert records[-1]["launches"] == 14


def test_the_demangled_name_tells_templates_apart():
    options = "--kernel-name-base demangled -k 'solver::relax<double>'"
    assert all_tags(profile("demangled", NAMES, options, engine="instrument").records) == {"relax": [60]}


def test_a_filter_that_matches_nothing_lists_the_nearest_names():
    result = profile("no-match", NAMES, "-k alpah_one", engine="instrument")
    assert result.records.launches == []
    assert "alpha_one" in result.stderr


def test_each_launch_records_the_ranges_around_it(ranges):
    assert {tag_of(launch): launch.get("nvtx", []) for launch in ranges.launches} == {
        1: ["early"],
        2: [],
        3: ["outer"],
        4: ["outer", "inner"],
        5: ["library@solve"],
        6: ["started"],
        7: ["started"],
        8: [],
        9: ['"a\\b"\n\N{REPLACEMENT CHARACTER}'],
    }


def test_the_ranges_are_the_programs_alone(engine):
    assert profile("no-ranges", scenarios("hosts", "reset"), engine=engine).records.of("range") == []


def test_ranges_select_launches_on_any_thread(engine):
    options = (
        "--sample all --nvtx-include outer --nvtx-include pushed --nvtx-exclude inner --nvtx-scope process"
    )
    assert tags(profile("range-filter", RANGES, options, engine=engine).records, "ranged") == [3, 8]


def test_the_program_can_start_and_stop_profiling(engine):
    options = "--sample all --profile-from-start off"
    result = profile("start-stop", scenarios("hosts", "start_and_stop"), options, engine=engine)
    assert tags(result.records, "switched") == [2, 4]


def test_timing_alone_covers_kernels_ranges_copies_and_calls():
    records = profile("api", RANGES, "-m none --api").records
    kernel = records.kernels["ranged"]
    assert (kernel["launches"], kernel["timed"], kernel["measured"]) == (9, 9, 0)
    assert kernel["host_ns"] > 0

    outer = totals(records, "range")["outer"]
    assert (outer["calls"], outer["launches"], outer["timed"]) == (1, 2, 2)
    assert 0 < outer["total_ns"] < kernel["total_ns"]
    assert outer["cpu_ns"] > 0

    upload = totals(records, "copy")["[CUDA memcpy HtoD]"]
    assert (upload["calls"], upload["bytes"]) == (1, 2 * 64 * 256 * 4)

    calls = {name: call["calls"] for name, call in totals(records, "api").items()}
    expected = {"cudaMalloc": 2, "cudaMemcpy": 2, "cudaLaunchKernel": 9, "cudaDeviceSynchronize": 2}
    assert {name: calls.get(name) for name in expected} == expected, calls
