"""What an H100 recorded for benchmarks/pairs, less the counters that another chip's one pass leaves out."""

import json
from pathlib import Path

import pytest
from support import BUILD, Records
from support.chip_plans import CHIPS_AND_RELEASES, plan
from support.fake_gpu import needs_real_cupti
from support.record_files import rows, warptally

PAIRS = Path(__file__).parent / "pairs"
FILES = (PAIRS / "h100-one-run.jsonl.gz", PAIRS / "h100-causes.jsonl.gz")
# A T4 cannot count how long its multiprocessors are busy, and a GB10 has no counters of DRAM.
LOST = {"TU104": {"late_walkers", "extra_blocks"}, "GB20B": {"loudest"}}


def rewritten(folder, change):
    for number, file in enumerate(FILES):
        records = list(Records.read(file))
        for each in records:
            change(each)
        path = folder / f"{number}.jsonl"
        path.write_text("".join(json.dumps(each) + "\n" for each in records))
        yield path


def by_kernel(files):
    return {row["kernel"]: row for file in files for row in rows(file)}


def without(names):
    def change(record):
        if record["type"] == "device":
            record["metrics"] = [each for each in record["metrics"] if each["name"] not in names]
        else:
            for values in (record.get(key) or {} for key in ("metrics", "counters")):
                for name in names & set(values):
                    del values[name]

    return change


def on(**facts):
    return lambda record: record.update(facts if record["type"] == "device" else {})


def left_out(folder, chip, release):
    read, _ = plan(folder, chip, release, LD_LIBRARY_PATH=str(BUILD / "fake"))
    return {each["name"] for each in Records.read(FILES[0]).of("device")[0]["metrics"]} - read


@pytest.fixture(scope="module")
def original():
    return by_kernel(FILES)


@needs_real_cupti
@pytest.mark.parametrize(("chip", "release"), CHIPS_AND_RELEASES)
def test_a_chip_keeps_the_causes_and_no_verdict_turns_wrong(tmp_path, original, chip, release):
    found = by_kernel(rewritten(tmp_path, without(left_out(tmp_path, chip, release))))
    lost = {kernel for kernel, row in original.items() if row["findings"] and not found[kernel]["findings"]}
    assert lost <= LOST.get(chip, set())
    for kernel, row in found.items():
        before = original[kernel]
        if kernel in lost:
            assert row["verdict"] in (None, "unexplained"), kernel
        elif chip == "GB20B":  # two faults may change places, and no kernel has a floor
            assert row["finding_cause"] in ([each["cause"] for each in before["findings"]] or [""]), kernel
            assert (row["floor_ns"], row["dram_bytes_per_s"]) == (None, None), kernel
        else:
            assert (row["verdict"], row["finding_cause"]) == (before["verdict"], before["finding_cause"]), (
                kernel
            )


def test_the_answer_names_the_causes_that_it_cannot_see(tmp_path):
    _, causes = rewritten(tmp_path, without({"sm_busy_ns", "host_sectors"}))
    answer = " ".join(warptally("report", causes, "-k", "late_walkers").stdout.split())
    assert "cannot show these causes: host memory, tail waves." in answer
    assert "cannot show" not in warptally("report", FILES[1], "-k", "late_walkers").stdout


def test_the_mix_of_instructions_stands_in_for_a_unit_that_was_not_counted(tmp_path, original):
    found = by_kernel(rewritten(tmp_path, without({"fp64_busy_ns", "xu_busy_ns"})))
    bound = {kernel: row for kernel, row in original.items() if row["bound"] in ("fp64", "xu")}
    assert len(bound) >= 3
    for kernel, row in bound.items():
        assert found[kernel]["bound"] == row["bound"], kernel
        assert found[kernel]["bound_percent"] == pytest.approx(row["bound_percent"], rel=0.1), kernel


def test_an_unknown_chip_has_no_floor_of_arithmetic_but_keeps_that_of_its_data(tmp_path, original):
    found = by_kernel(rewritten(tmp_path, on(compute_capability="17.0")))
    assert (found["arithmetic"]["floor_ns"], found["arithmetic"]["missing"]["floor_ns"]) == (
        None,
        "unknown_chip",
    )
    assert found["plain_copy"]["floor_ns"] == original["plain_copy"]["floor_ns"]
    assert found["double_state"]["finding_cause"] == "double_precision"


def test_what_the_driver_says_goes_before_the_table(tmp_path, original):
    found = by_kernel(rewritten(tmp_path, on(max_blocks_per_sm=4, floats_per_double=64)))
    assert found["arithmetic"]["waves"] == pytest.approx(2 * original["arithmetic"]["waves"])
    assert found["double_literals"]["finding_cause"] != original["double_literals"]["finding_cause"]


@pytest.mark.parametrize("facts", [{"compute_capability": "12.1"}, {"integrated": True}])
def test_a_gpu_that_shares_the_hosts_memory_is_not_told_to_leave_it(tmp_path, original, facts):
    found = by_kernel(rewritten(tmp_path, on(**facts)))
    assert original["host_input"]["finding_cause"] == "host_memory"
    assert "host_memory" not in {each["cause"] for row in found.values() for each in row["findings"]}


@pytest.mark.parametrize(
    ("name", "share", "bound", "percent"),
    [
        ("NVIDIA GeForce RTX 4090", 0.48, "tensor", 96),
        ("NVIDIA GeForce RTX 4090", 0.8, "tensor", 80),
        ("NVIDIA L40S", 0.48, "latency", 48),
    ],
)
def test_geforces_tensor_cores_are_at_their_peak_at_half_of_the_counters(
    tmp_path, name, share, bound, percent
):
    def change(record):
        on(name=name)(record)
        for values in (record.get(key) for key in ("metrics", "counters") if record["type"] != "device"):
            if values and "tensor_busy_ns" in values:
                values["tensor_busy_ns"] = share * 1e9 * values["gputime"]

    row = by_kernel(rewritten(tmp_path, change))["few_blocks"]
    assert (row["bound"], row["bound_percent"]) == (bound, pytest.approx(percent, abs=0.1))


def test_the_rules_take_the_lanes_for_doubles_and_the_halves_of_the_l2_cache_from_the_chip(
    tmp_path, original
):
    found = by_kernel(rewritten(tmp_path, on(compute_capability="8.9")))
    # Two lanes do a 32nd of the operations in that time, so they are not what keeps that unit busy.
    assert (original["double_literals"]["bound"], found["double_literals"]["findings"] or []) == ("xu", [])
    assert found["double_state"]["finding_cause"] == "double_precision"
    # With one look-up for each needed byte, more of the look-ups are waste.
    assert found["transpose"]["estimated_saving_ns"] > original["transpose"]["estimated_saving_ns"]
