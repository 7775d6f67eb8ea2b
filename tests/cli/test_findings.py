"""The model of `explain`, on what an H100 recorded for benchmarks/pairs, and the gains that it measured."""

import json
from pathlib import Path

import pytest
from support import Records
from support.pairs import is_marked, without_other_kernels
from support.record_files import measured, rows, totals, warptally, write

RECORDS = Path(__file__).parent / "pairs" / "h100.jsonl"
ONE_RUN = RECORDS.with_name("h100-one-run.jsonl.gz")
GAINS = json.loads(RECORDS.with_name("gains.json").read_text())
WITH_LINES = {"uncoalesced", "bank_conflicts", "local_memory", "atomic_contention"}


@pytest.fixture(scope="module")
def by_kernel():
    return {row["kernel"]: row for row in rows(RECORDS)}


@pytest.mark.parametrize("kernel", GAINS)
def test_the_first_finding_has_the_cause_and_about_the_gain(by_kernel, kernel):
    row, (cause, gain) = by_kernel[kernel], GAINS[kernel]
    assert (row["finding_cause"], bool(row["finding_line"])) == (cause, cause in WITH_LINES)
    if kernel == "arithmetic":  # these records have no samples to show that its instructions are needed
        assert row["missing"]["estimated_saving_ns"] == "causes_unseen"
    else:
        assert gain / 2 <= row["estimated_saving_ns"] / row["estimated_total_ns"] <= min(2 * gain, 1)


def is_at_fault(row):
    return is_marked(row["kernel"], row["finding_file"], row["finding_line"])


def test_one_run_gives_each_cause_and_the_line_of_each_that_has_one():
    found = {row["kernel"]: row for row in rows(ONE_RUN)}
    assert {kernel: found[kernel]["finding_cause"] for kernel in GAINS} == {
        kernel: cause for kernel, (cause, _) in GAINS.items()
    }
    with_lines = [row for row in found.values() if row["finding_line"]]
    assert (len(with_lines), [row["kernel"] for row in with_lines if not is_at_fault(row)]) == (39, [])


def test_samples_alone_show_accesses_that_swamp_the_l1_cache_and_blame_no_other(tmp_path):
    run, *records, end = (each for each in Records.read(ONE_RUN) if each["type"] != "study")
    found = rows(write(tmp_path / "unpatched.jsonl", *records, end=end, **run))
    blamed = [row for row in found if any(each["cause"] == "uncoalesced" for each in row["findings"] or [])]
    assert {row["kernel"] for row in blamed} == {"row_sums", "swapped_stencil", "naive_product"}
    assert all(map(is_at_fault, blamed))


def test_without_counters_most_faults_are_found_and_no_other_kernel_is_at_its_limit():
    found = {row["kernel"]: row for row in rows(RECORDS.with_name("h100-instrument.jsonl.gz"))}
    hits = [
        kernel for kernel, (cause, _) in GAINS.items() if cause and found[kernel]["finding_cause"] == cause
    ]
    assert len(hits) >= 20
    assert "at_limit" not in {row["verdict"] for row in found.values()}


def test_lanes_that_idle_beside_a_serial_section_are_no_divergence():
    (row,) = rows(RECORDS.with_name("h100-attached.jsonl.gz"), "-k", "waits_at_a_barrier")
    assert row["lane_instructions"] < 3 * row["warp_instructions"]
    assert [each["cause"] for each in row["findings"]] == ["serial_section"]


def test_each_kind_of_bound_is_named(by_kernel):
    bounds = {
        "plain_copy": "dram",
        "transpose": "l2",
        "tile": "l1",
        "one_sum": "atomics",
        "arithmetic": "issue",
    }
    bounds |= {"double_state": "fp64", "every_eighth": "xu", "few_blocks": "latency"}
    assert {kernel: by_kernel[kernel]["bound"] for kernel in bounds} == bounds


def test_the_table_leads_with_the_largest_saving_and_csv_has_the_first_finding(by_kernel):
    first = max(by_kernel.values(), key=lambda row: row["estimated_saving_ns"] or 0)
    assert f" {first['kernel']}: " in warptally("report", RECORDS).stdout.splitlines()[1]
    header = warptally("report", RECORDS, "--format", "csv").stdout.splitlines()[0].split(",")
    assert {"finding_cause", "finding_line", "bound"} <= set(header) - {"findings"} == set(header)


def test_records_of_run_have_no_saving_and_say_why(tmp_path):
    (row,) = rows(write(tmp_path / "run.jsonl", measured("k", 12.5), totals("k", 2, 1, 1000)))
    unknown = ("bound", "bound_percent", "estimated_saving_ns", "findings")
    assert {(row[key], row["missing"][key]) for key in unknown} == {(None, "not_explained")}


@pytest.mark.parametrize(("ways", "cause"), [(1.4, ""), (2, "bank_conflicts")])
def test_a_few_conflicts_without_a_line_may_be_the_hardwares_own(tmp_path, ways, cause):
    records = [json.loads(line) for line in RECORDS.read_text().splitlines()]
    kept = [each for each in records if each["type"] in ("run", "device")]
    launch = next(each for each in records if each["type"] == "launch" and each["kernel"] == "scratch_rows")
    values = launch["counters"]
    values["shared_conflicts"] = values["shared_wavefronts"] * (1 - 1 / ways)
    (tmp_path / "run.jsonl").write_text("".join(json.dumps(each) + "\n" for each in [*kept, launch]))
    assert rows(tmp_path / "run.jsonl")[0]["finding_cause"] == cause


def changed(tmp_path, kernel, change):
    """One kernel's records, each as `change` leaves it. It gives a list of those that stand in its place."""
    kept = [new for each in without_other_kernels(Records.read(RECORDS), kernel) for new in change(each)]
    (tmp_path / "run.jsonl").write_text("".join(json.dumps(each) + "\n" for each in kept))
    return tmp_path / "run.jsonl"


def without(*counters):
    def change(record):
        for name in counters:
            record.get("counters", {}).pop(name, None)
        return [record]

    return change


@pytest.mark.parametrize(
    ("kernel", "change"),
    [
        ("transpose", lambda record: [] if record["type"] == "study" else [record]),
        ("double_functions", without("fp64_busy_ns")),
        ("plain_copy", without("xu_busy_ns")),
    ],
)
def test_a_cause_that_could_not_be_looked_for_leaves_the_saving_unknown(tmp_path, kernel, change):
    file = changed(tmp_path, kernel, change)
    (row,) = rows(file)
    assert (row["estimated_saving_ns"], row["missing"]["estimated_saving_ns"]) == (None, "causes_unseen")
    assert "At its limit" not in warptally("report", file).stdout


def test_a_kernel_is_at_its_limit_once_every_cause_was_looked_for(tmp_path):
    file = changed(tmp_path, "plain_copy", without())
    assert rows(file)[0]["estimated_saving_ns"] == 0
    assert "At its limit" in warptally("report", file).stdout


def test_a_gpu_without_counters_for_its_memory_has_no_rate(tmp_path):
    (row,) = rows(changed(tmp_path, "plain_copy", without("dram_total_bytes", "dram_busy_ns")))
    assert (row["dram_bytes_per_s"], row["missing"]["dram_bytes_per_s"]) == (None, "not_on_chip")


def test_an_unused_gpu_that_is_listed_first_changes_nothing(tmp_path, by_kernel):
    def add_gpu(record):
        small = {"device": 1, "name": "Small", "sm_count": 2}
        return [record | small, record] if record["type"] == "device" else [record]

    (row,) = rows(changed(tmp_path, "few_blocks", add_gpu))
    assert row["findings"] == by_kernel["few_blocks"]["findings"] != []


def test_a_finding_saves_the_same_by_site_as_by_kernel(tmp_path, by_kernel):
    def add_site(record):
        site = {"type": "site", "id": 1, "file": "main.cu", "line": 3, "function": "main"}
        return [record, record | site] if record["type"] == "kernel" else [record]

    (row,) = rows(changed(tmp_path, "transpose", add_site), "--by", "site")
    assert row["findings"] == by_kernel["transpose"]["findings"] != []
