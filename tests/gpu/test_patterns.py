"""Both engines and ncu against answers reasoned from programs/patterns.cu, and the three ways in.

A sector is 32 aligned bytes. Each answer is (bytes requested, sectors touched) for one warp of 32 lanes, in
which lanes that read the same bytes request them once. Arrays start on a sector's edge.
"""

import functools
from dataclasses import dataclass

import pytest
from gpu.harness import device, ncu
from gpu.harness.runs import library_path, profile, run, scenarios, turn_for
from support import LIBRARY, cupti_release

PROGRAM = scenarios("launches", "patterns")
NOTHING = (0, 0)
ROW = (128, 4)  # 32 neighbouring floats


@dataclass
class Answer:
    gld: tuple = NOTHING
    gst: tuple = ROW
    copies: tuple = NOTHING
    atomics: tuple = NOTHING
    repeats: int = 512  # 64 blocks of 8 warps

    def counters(self):
        kinds = {"gld": self.gld, "gst": self.gst, "async": self.copies, "atomic": self.atomics}
        return {
            f"{kind}_{name}": self.repeats * value
            for kind, pair in kinds.items()
            for name, value in zip(("requested_bytes", "sectors"), pair, strict=True)
        }


ANSWERS = {
    "coalesced": Answer(ROW),
    # With a stride of s floats the warp spans 128 * s bytes, until each lane has a sector to itself.
    "stride_2": Answer((128, 8)),
    "stride_3": Answer((128, 12)),
    "stride_4": Answer((128, 16)),
    "stride_8": Answer((128, 32)),
    "stride_32": Answer((128, 32)),
    "strided_store": Answer(ROW, (128, 16)),
    "read_only_cache": Answer((128, 8)),
    "two_arrays": Answer((128 + 128, 4 + 32)),
    # Bytes 4 to 131, and 28 to 155, reach into a fifth sector. Bytes 32 to 159 do not.
    "misaligned_load": Answer((128, 5)),
    "misaligned_store": Answer(ROW, (128, 5)),
    "offset_by_a_sector": Answer(ROW),
    # The order of the lanes is of no account.
    "permuted": Answer(ROW),
    # One float for all lanes; 16 floats for 16 pairs.
    "broadcast": Answer((4, 1)),
    "shared_by_pairs": Answer((64, 2)),
    "store_only": Answer(NOTHING, ROW),
    "load_only": Answer(ROW, NOTHING),
    "no_accesses": Answer(NOTHING, NOTHING),
    "chars": Answer((32, 1), (32, 1)),
    "chars_stride_4": Answer((32, 4), (32, 1)),
    "shorts": Answer((64, 2), (64, 2)),
    "doubles": Answer((256, 8), (256, 8)),
    "float4s": Answer((512, 16), (512, 16)),
    "float4s_stride_2": Answer((512, 32), (512, 16)),
    "one_lane": Answer((4, 1), (4, 1)),
    "twenty_lanes": Answer((80, 3), (80, 3)),
    # Even and odd lanes load apart, and each half touches all 4 sectors.
    "divergent_branches": Answer((64 + 64, 4 + 4)),
    # 32, 24, 16 and 8 lanes take the four turns, and each turn has lanes in all 4 sectors.
    "divergent_loop": Answer((128 + 96 + 64 + 32, 4 * 4)),
    # For each of 256 blocks: 32 lanes and then 16, with loads that are off by one float.
    "partial_warps": Answer((128 + 64, 5 + 3), (128 + 64, 4 + 2), repeats=256),
    # 8 rows, with half a sector in each.
    "narrow_blocks": Answer((128, 8), (128, 8)),
    "reduction": Answer(NOTHING, NOTHING, atomics=ROW),
    "strided_exchange": Answer(NOTHING, ROW, atomics=(128, 8)),
    "async_floats": Answer(copies=ROW),
    "async_float4s": Answer(copies=(512, 16)),
    "async_stride_4": Answer(copies=(128, 16)),
    "async_beside_a_load": Answer((128, 32), copies=ROW),
    # Through a generic pointer, only the lanes that reach global memory count.
    "generic_to_global": Answer((128, 8)),
    "generic_to_shared": Answer(NOTHING),
    "generic_to_local": Answer(NOTHING),
    "generic_to_both": Answer((64, 2)),
}


# The counters take its shared-memory bytes for global ones, and ncu prints 200%.
BEYOND_THE_COUNTERS = "generic_to_both"


def percent(*accesses):
    requested, sectors = (sum(column) for column in zip(*accesses, strict=True))
    return 100 * requested / (32 * sectors) if sectors else None


def by_kernel(result):
    return {launch["kernel"]: launch for launch in result.records.launches}


def numbers(result):
    return {kernel: (launch["counters"], launch["metrics"]) for kernel, launch in by_kernel(result).items()}


@functools.cache
def native():
    return run("patterns-native", PROGRAM)


@pytest.fixture(scope="module")
def profiled(engine):
    return profile("patterns", PROGRAM, engine=engine)


@pytest.fixture(scope="module")
def second_opinion():
    metrics = [f"smsp__sass_average_data_bytes_per_sector_mem_global_op_{op}.pct" for op in ("ld", "st")]
    values = ncu.measure("patterns-ncu", PROGRAM, metrics)
    return {kernel: [found[metric] for metric in metrics] for kernel, found in values.items()}


@pytest.fixture(params=ANSWERS)
def pattern(request):
    if ANSWERS[request.param].copies != NOTHING and device.compute_capability() < 8:
        pytest.skip("Turing has no asynchronous copies")
    return request.param


def test_every_pattern_has_an_answer_and_keeps_its_result(profiled, engine):
    assert by_kernel(profiled).keys() == ANSWERS.keys()
    assert profiled.stdout == native().stdout
    assert profiled.records[0]["engine"] == engine
    assert profiled.records[-1]["type"] == "end"


def test_counters_and_efficiencies_equal_the_answer(profiled, pattern, engine):
    launch, answer = by_kernel(profiled)[pattern], ANSWERS[pattern]
    expected = answer.counters()
    if (engine, pattern) == ("counters", BEYOND_THE_COUNTERS):
        expected["gld_requested_bytes"] = None
    assert {name: launch["counters"].get(name, 0) for name in expected} == expected
    efficiencies = {
        "gld_efficiency": percent(answer.gld, answer.copies),
        "gst_efficiency": percent(answer.gst),
    }
    for metric, value in efficiencies.items():
        if expected[metric.replace("efficiency", "requested_bytes")] is None:
            assert (launch["metrics"][metric], launch["missing"][metric]) == (None, "generic_pointers")
        elif value is None:
            assert (launch["metrics"][metric], launch["missing"][metric]) == (None, "no_accesses")
        else:
            assert launch["metrics"][metric] == pytest.approx(value, abs=1e-4)


def test_efficiencies_equal_those_of_ncu(profiled, second_opinion):
    """Where we say null ncu says 0, and it leaves asynchronous copies out."""
    ours, theirs = {}, {}
    for kernel, launch in by_kernel(profiled).items():
        loads, stores = launch["metrics"]["gld_efficiency"], launch["metrics"]["gst_efficiency"]
        if launch["counters"].get("async_sectors"):
            loads = percent((launch["counters"]["gld_requested_bytes"], launch["counters"]["gld_sectors"]))
        ours[kernel] = [loads or 0, stores or 0]
        theirs[kernel] = pytest.approx(second_opinion[kernel], abs=0.01)
    assert second_opinion[BEYOND_THE_COUNTERS][0] > 100
    del ours[BEYOND_THE_COUNTERS], theirs[BEYOND_THE_COUNTERS]
    assert ours == theirs


def assert_efficiencies_are_the_answers(result):
    assert result.stdout == native().stdout
    for kernel, launch in by_kernel(result).items():
        answer = ANSWERS[kernel]
        if kernel != BEYOND_THE_COUNTERS and (answer.copies == NOTHING or device.compute_capability() >= 8):
            expected = [percent(answer.gld, answer.copies), percent(answer.gst)]
            ours = [launch["metrics"]["gld_efficiency"], launch["metrics"]["gst_efficiency"]]
            assert ours == pytest.approx(expected, abs=1e-4), kernel


@pytest.mark.parametrize("release", ["13.1", "13.2"])
def test_a_cupti_that_may_be_newer_than_the_driver_gives_the_same_numbers(release, note):
    result = profile(f"cupti{release}", PROGRAM, cupti_release.option(release))
    note(f"{result.records[0]['engine']}, with the notices {result.records.notices}")
    assert by_kernel(result).keys() == ANSWERS.keys()
    assert_efficiencies_are_the_answers(result)


@pytest.mark.parametrize("metrics", ["efficiency", "efficiency,pipes"])
@pytest.mark.parametrize("program", ["cuda12", "launches"])
def test_cupti_12_gives_the_same_numbers_for_programs_of_either_toolkit(program, metrics):
    command = scenarios(program, "patterns")
    if not command[0].exists():
        pytest.skip("needs nvcc 12.8, which scripts/setup --gpu installs")
    options = f"-m {metrics} {cupti_release.option('12.8')}"
    result = profile(f"cupti12-{program}", command, options, engine="counters")
    assert_efficiencies_are_the_answers(result)
    if "pipes" in metrics:
        assert by_kernel(result)["coalesced"]["metrics"]["pipe_lsu_utilization"] > 0


@pytest.mark.parametrize("way", ["LD_PRELOAD", "CUDA_INJECTION64_PATH", "linked"])
def test_each_way_in_gives_the_same_numbers(profiled, engine, way):
    command = scenarios("linked", "patterns") if way == "linked" else PROGRAM
    env = library_path() if way == "linked" else {way: LIBRARY}
    entered = run(f"{way}-{engine}", command, env=env | {"WARPTALLY_ENGINE": engine}, turn=turn_for(engine))
    assert entered.stdout == profiled.stdout
    assert numbers(entered) == numbers(profiled)
