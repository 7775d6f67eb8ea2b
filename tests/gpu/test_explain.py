"""`warptally explain` on the faults of benchmarks/pairs, beside ncu, and on a decoder."""

import json
import statistics
import sys

import pytest
from gpu.harness import ncu
from gpu.harness.device import Turn
from gpu.harness.runs import WORKLOADS, json_of, needs, profile, rows_of, run, without_input
from gpu.harness.tags import launches_of
from support import BUILD, WARPTALLY
from support.pairs import is_marked

PAIRS = BUILD / "benchmarks" / "pairs"
FIRST_SETS = ("fitted", "variants", "algorithms", "harmless")
WITHOUT_LINES = ("", "small_grid", "low_occupancy", "tail_wave", "debug_build")
# ncu's name, the same figure from a row of ours, and a difference that is small at any size.
COMPARED = {
    "dram__bytes.sum": (lambda row: row["dram_total_bytes"], 3e6),
    "lts__t_sectors.sum": (lambda row: row["l2_total_sectors"], 1e5),
    "l1tex__data_pipe_lsu_wavefronts.avg.pct_of_peak_sustained_elapsed": (
        lambda row: row["l1_busy_ns"] / row["gputime"] / 1e7,
        0,
    ),
}
# Two executions differ. Between any two of five runs of ncu on an H100, at most this many kernels were over
# 5% apart, and none by more than this share. So few runs miss the extremes, hence the margin.
NCUS_OWN_OUTLIERS, NCUS_OWN_SPREAD, MARGIN = 3, 0.15, 2


def pairs_of(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def explain(*arguments):
    return run("explain", without_input(WARPTALLY, "explain", *arguments), turn=Turn.ALONE, limit=90)


@pytest.fixture(scope="module")
def pairs():
    return pairs_of(run("pairs", [PAIRS, "time", "1", *FIRST_SETS], turn=Turn.ALONE))


@pytest.fixture(scope="module")
def plain():
    """In two halves, since studies end after 30 s, which all of them can take."""
    early, late = (explain("--", PAIRS, "before", "1", *sets) for sets in (FIRST_SETS[:2], FIRST_SETS[2:]))
    return rows_of(early) | rows_of(late)


@pytest.fixture(scope="module")
def nodes():
    return rows_of(explain("--rerun", "--", PAIRS, "graph", "3", *FIRST_SETS))


def is_at_fault(kernel, finding):
    if not finding["line"]:
        return finding["cause"] in WITHOUT_LINES
    return is_marked(kernel, finding["file"], finding["line"])


def assert_found(pairs, rows):
    causes = {pair["kernel"]: set(pair["cause"].split("+")) - {""} for pair in pairs}
    first = {kernel: rows[kernel]["findings"][: len(each) or None] for kernel, each in causes.items()}
    assert {kernel: {finding["cause"] for finding in each} for kernel, each in first.items()} == causes
    assert [
        kernel for kernel, each in first.items() if not all(is_at_fault(kernel, one) for one in each)
    ] == []


def test_in_one_run_the_first_finding_has_the_cause_and_the_line(pairs, plain):
    assert len(pairs) == 58
    assert_found(pairs, plain)


def test_the_causes_that_need_samples_are_found_and_so_are_two_faults_in_one_kernel():
    pairs = pairs_of(run("pairs-causes", [PAIRS, "time", "1", "causes", "double"], turn=Turn.ALONE))
    assert len(pairs) == 21
    assert_found(pairs, rows_of(explain("--", PAIRS, "before", "4", "causes", "double")))


def test_without_counters_most_faults_are_found_and_none_is_at_its_limit(pairs, note):
    rows = rows_of(explain("--engine", "instrument", "--", PAIRS, "before", "4", *FIRST_SETS))
    faults = {pair["kernel"]: pair["cause"].split("+") for pair in pairs if pair["cause"]}
    missed = {kernel for kernel, causes in faults.items() if rows[kernel]["finding_cause"] not in causes}
    note(f"{len(faults) - len(missed)} of {len(faults)} are found, but not {sorted(missed)}")
    first = {pair["kernel"] for pair in pairs if pair["cause"] and pair["set"] in FIRST_SETS[:2]}
    assert len(first - missed) >= 20  # of 33; the others need counters or samples
    assert {kernel for kernel in missed if rows[kernel]["verdict"] == "at_limit"} == set()


def test_graph_nodes_have_findings_too(nodes):
    expected = {
        "transpose": "uncoalesced",
        "tile": "bank_conflicts",
        "few_blocks": "small_grid",
        "plain_copy": "",
    }
    assert {kernel: nodes[kernel]["finding_cause"] for kernel in expected} == expected
    assert nodes["histogram"]["caveats"] == "unseen_atomics"


@pytest.fixture(scope="module")
def ncus():
    return ncu.measure(
        "pairs-ncu", [PAIRS, "before", "1", *FIRST_SETS], COMPARED, "--cache-control", "none", turn=Turn.ALONE
    )


@pytest.fixture(scope="module")
def warm():
    """A repeat's copy of the memory would empty the L2 cache."""
    return rows_of(profile("pairs-warm", [PAIRS, "before", "1", *FIRST_SETS], "-m bounds", turn=Turn.ALONE))


@pytest.fixture(params=["warm", "nodes"])
def beside_ncu(request, pairs, ncus):
    """{metric: {kernel: (ours, ncu's)}}, for the kernels over 50 us."""
    rows = request.getfixturevalue(request.param)
    names = [pair["kernel"] for pair in pairs if pair["before_ns"] > 50_000]
    assert len(names) >= 50
    assert [name for name in names if "shared_gpu" in rows[name]["caveats"]] == []
    return {
        metric: {name: (of_row(rows[name]), ncus[name][metric]) for name in names}
        for metric, (of_row, _) in COMPARED.items()
    }


def further_than(share, figures, slack=0):
    return {
        name: f"{ours / theirs - 1:+.0%} of {theirs:.3g}"
        for name, (ours, theirs) in figures.items()
        if abs(ours - theirs) > max(share * theirs, slack)
    }


def test_bytes_sectors_and_l1_use_are_near_to_ncus_as_those_are_to_each_other(beside_ncu, note):
    for metric, figures in beside_ncu.items():
        note(f"{metric}: of {len(figures)}, these are over 5% off: {further_than(0.05, figures)}")
    for metric, figures in beside_ncu.items():
        slack = COMPARED[metric][1]
        assert len(further_than(0.05, figures, slack)) <= MARGIN * NCUS_OWN_OUTLIERS
        assert further_than(MARGIN * NCUS_OWN_SPREAD, figures, slack) == {}


def instrumented_pairs(name, options):
    options = f"--sample first:1 {options}"
    return profile(name, [PAIRS, "time", "1", *FIRST_SETS], options, engine="instrument", turn=Turn.ALONE)


@pytest.fixture(scope="module")
def undisturbed():
    """The program's own times, where the engine holds its memory but patches and times none of the pairs."""
    result = instrumented_pairs("pairs-undisturbed", "--kernel exact:fill")
    return {pair["kernel"]: pair["before_ns"] for pair in pairs_of(result)}


def test_the_instrumenting_engine_slows_other_kernels_little(pairs, undisturbed, note):
    figures = {pair["kernel"]: (undisturbed[pair["kernel"]], pair["before_ns"]) for pair in pairs}
    note(f"of {len(figures)}, these are over 3% from a native run: {further_than(0.03, figures)}")
    # The time of `spills` depends on which pages it gets, and the engine's own memory changes that.
    assert further_than(0.1, figures).keys() <= {"spills"}


def test_events_time_the_instrumenting_engines_launches(undisturbed, note):
    records = instrumented_pairs("pairs-timed", "--trace").records
    figures = {}
    for kernel, median_ns in undisturbed.items():
        times = [each["duration_ns"] for each in launches_of(records, kernel) if each["duration_ns"]]
        assert len(times) >= 4
        figures[kernel] = (statistics.median(times), median_ns)
    missed = further_than(0.05, figures, 3000)
    note(f"of {len(figures)}, these miss the program's own events: {missed}")
    assert len(figures) >= 50
    assert len(missed) <= 2
    assert further_than(0.1, figures) == {}


@needs("torch")
class TestDecoder:
    def test_the_fault_of_a_decoder_in_a_graph_leads_in_full_memory(self):
        result = explain("--rerun", "--", sys.executable, WORKLOADS / "decoder.py", "20")
        assert "decoded 20 tokens" in result.stdout
        rows = json_of("report", result.folder)
        first = max(rows, key=lambda row: row["estimated_saving_ns"] or 0)
        assert ("direct_copy" in first["demangled"], first["finding_cause"]) == (True, "uncoalesced")
        assert first["launches"] == 8 * 21


@needs("torch", "torchvision")
class TestResNet:
    def test_one_run_counts_lines_and_nearly_all_of_the_time_has_a_bound(self, note):
        result = explain("--sites", "--", sys.executable, WORKLOADS / "resnet.py", "3")
        assert result.records.of("study") and result.records[-1]["dropped"] == 0
        rows = json_of("report", result.folder)
        bounded = sum(row["estimated_time_percent"] for row in rows if row["bound"])
        note(f"{len(rows)} kernels, and {bounded:.1f}% of their time has a bound")
        assert bounded > 95
        assert "resnet.py:" in result.stdout + result.stderr
