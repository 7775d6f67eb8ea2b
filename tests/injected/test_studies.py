"""`explain` gets samples and counts by line in one run: from repeats, or from later launches."""

import pytest
from support import SOURCE
from support.fake_gpu import logged_calls

KERNELS = (SOURCE / "tests" / "fake" / "extras" / "kernels.cu").read_text().splitlines()
DOUBLES = "launch mixed grid=5000 busy=fp64 ns=400000"
DIVERGENT = "launch mixed grid=5000 busy=smsp__inst_executed. lanes=4 ns=400000"
STRIDED = "launch gather grid=500000 load=128/32 busy=l1tex ns=400000"
THREAD = "thread; sync; end; join"


def explain(host, script, *options, **env):
    """Also checks that each kernel took effect as often as it does without us."""
    log = host.root / "calls"
    run = host.explain(script, *options, env={"FAKE_CALL_LOG": log} | env)
    run.calls = logged_calls(log)
    log.unlink()
    assert (run.status, run.stdout) == (0, host.native(script).stdout), run.stderr
    return run


def remark_at(line):
    return line and KERNELS[line - 1].split("// ")[-1]


def remark_of(row):
    return remark_at(row["finding_line"])


@pytest.mark.parametrize(
    ("script", "cause", "remark"),
    [(DOUBLES, "double_precision", "the double"), (DIVERGENT, "divergence", "the floats")],
)
def test_kernels_that_run_once_get_their_lines_in_one_run(counters, script, cause, remark):
    run = explain(counters, f"{script}; {STRIDED}")
    found = {name: (row["finding_cause"], remark_of(row), row["launches"]) for name, row in run.rows.items()}
    assert found == {"mixed": (cause, remark, 1), "gather": ("uncoalesced", "the load", 1)}
    assert "stride of 32 B" in run.stderr and "--rerun" not in run.stderr
    assert "runs" not in run.records[0] and (run.records.notices, run.records[-1]["dropped"]) == ([], 0)
    assert [study["kernel"] for study in run.records.of("study")] == ["gather"]  # the other is all arithmetic
    assert run.calls.count("cuptiCheckpointSave") == run.calls.count("cuptiCheckpointFree") == 2


def test_a_wait_counts_for_the_line_that_caused_it(counters):
    run = explain(counters, f"{STRIDED}; {DOUBLES} ns=40000")
    found = max(run.records.of("hot_line"), key=lambda each: (each["mangled"] == "gather", each["found"]))
    assert remark_at(found["line"]) == "the store"
    lines = counters.rows(run.folder, "--by", "line")
    assert (remark_at(lines[0]["line"]), lines[0]["stall"]) == (
        "the load",
        "a load of 4 B from global memory",
    )
    own = {
        row["line"]: row["time_percent"] for row in counters.rows(run.folder, "--by", "line", "-k", "gather")
    }
    assert (sum(own.values()), own[lines[0]["line"]]) == (pytest.approx(100), lines[0]["time_percent"])
    assert (
        f"Time: {lines[0]['time_percent']:.0f}% at kernels.cu:{lines[0]['line']}, waiting for a load"
        in run.stderr
    )


@pytest.mark.parametrize(
    ("before", "options", "env"),
    [
        (THREAD, [], {}),
        ("let_go", [], {}),  # which pins memory
        ("allocate mb=2000", ["--replay-limit", "1GB"], {}),
        ("allocate leave=30000", [], {}),
        ("sync", ["--replay", "none"], {}),
        ("sync", [], {"FAKE_PAGEABLE": 1}),
    ],
)
def test_where_a_repeat_could_show_later_launches_serve(counters, before, options, env):
    once = explain(counters, f"{before}; {STRIDED}", *options, **env)
    assert (once.rows["gather"]["bound"], once.rows["gather"]["estimated_saving_ns"]) == ("l1", None)
    assert "--rerun" in once.stderr
    often = explain(counters, f"{before}; {STRIDED} times=3; sync; {STRIDED} times=2", *options, **env)
    row = often.rows["gather"]
    assert (remark_of(row), row["launches"], row["timed"]) == ("the load", 5, 4)
    assert often.records.of("hot_line") and often.records.notices == []
    assert "cuptiCheckpointSave" not in once.calls + often.calls


@pytest.mark.parametrize("kernel", ["speaks", "allocates", "spin"])
def test_a_kernel_that_prints_allocates_or_waits_is_not_repeated(counters, kernel):
    script = f"launch {kernel} grid=5000 busy=l1tex ns=400000"
    assert "cuptiCheckpointSave" not in explain(counters, script, "--never-waits", "spin").calls


def test_only_the_first_context_gets_patched_code(counters):
    run = explain(counters, f"{STRIDED}; sync; reset; {STRIDED.replace('gather', 'by_bytes')} times=6")
    assert ([study["kernel"] for study in run.records.of("study")], run.records.notices) == (["gather"], [])
    assert {each["mangled"] for each in run.records.of("hot_line")} == {"gather", "by_bytes"}


def test_a_short_launch_after_a_copy_of_the_memory_is_marked(counters):
    rows = explain(counters, f"{STRIDED}; {DOUBLES} times=2").rows
    assert [name for name, row in rows.items() if "cold_cache" in row["caveats"]] == ["gather"]


def test_a_launch_that_faults_is_not_repeated(counters):
    run = counters.explain(f"{STRIDED} grid=9; sync; sleep 300; {STRIDED} fault=1; sync")
    assert "repeat_failed" not in run.records.notices and "gpu_fault" in run.stderr + str(run.records)


def test_a_kernel_that_may_wait_is_never_sampled(counters):
    assert "cuptiPCSamplingEnable" not in explain(counters, "launch spin busy=fp64 ns=400000 times=3").calls


def test_a_thread_that_starts_during_a_repeat_loses_nothing(counters):
    script = f"sync; thread; sleep 300; launch other; end; {STRIDED}; join"
    run = explain(counters, script, FAKE_SLOW="cuptiPCSamplingStart:900")
    assert (remark_of(run.rows["gather"]), run.rows["other"]["launches"]) == ("the load", 1)


def test_a_librarys_kernels_are_studied_once_the_program_is_steady_and_only_if_they_matter(counters):
    large, small = (
        f"launch _ZN3cub10bare_{name}Ev grid=500000 load=128/32 busy=l1tex" for name in ("large", "small")
    )
    run = explain(counters, f"{large} ns=4000000; {small} ns=6000; sync; sleep 300; " * 4)
    assert [study["kernel"] for study in run.records.of("study")] == ["bare_large"]
    assert {"cuptiCheckpointSave", "cuptiPCSamplingEnable"}.isdisjoint(run.calls)


def test_a_long_kernel_is_sampled_more_coarsely_and_not_patched(counters):
    run = explain(counters, f"{STRIDED} grid=2000000000 ns=300000000")
    assert run.records.of("hot_line") and not run.records.of("study")


def test_only_a_few_of_many_shapes_are_sampled(counters):
    assert explain(counters, f"{DOUBLES} times=9 step=1").calls.count("cuptiPCSamplingStart") == 1


def test_a_row_of_a_call_site_has_the_line_too(counters):
    run = explain(counters, f"{DOUBLES}; {STRIDED}", "--sites")
    assert {remark_of(row) for row in counters.rows(run.folder, "--by", "site,kernel")} == {
        "the double",
        "the load",
    }


@pytest.mark.parametrize(("ns", "replays"), [(400_000, 2), (200_000_000, 3)])
def test_a_graphs_nodes_get_samples_and_then_bounds(counters, ns, replays):
    graph = f"capture stream=s; {DOUBLES} ns={ns} stream=s; instantiate g stream=s"
    run = explain(counters, f"{graph}; replay g times={replays}")
    assert {remark_at(each["line"]) for each in run.records.of("hot_line")} >= {"the double", "the floats"}
    assert (run.rows["mixed"]["launches"], run.rows["mixed"]["timed"]) == (replays, replays)
    assert "cuptiPmSamplingStart" in run.calls


@pytest.mark.parametrize("script", [STRIDED, f"{THREAD}; {STRIDED} times=8"], ids=["repeated", "later"])
def test_cupti_12_gives_the_same_evidence(counters, script):
    run = explain(counters, script, FAKE_CUPTI_VERSION=26)
    assert (remark_of(run.rows["gather"]), bool(run.records.of("hot_line"))) == ("the load", True)


PC_CALLS = [
    "Enable",
    "GetNumStallReasons",
    "GetStallReasons",
    "SetConfigurationAttribute",
    "Start",
    "Stop",
    "GetData",
]
SASS_CALLS = ["GetNumOfMetrics", "GetMetrics", "SetConfig", "Enable", "GetDataProperties", "FlushData"]


@pytest.mark.parametrize("script", [STRIDED, f"{THREAD}; {STRIDED} times=4"], ids=["repeated", "later"])
@pytest.mark.parametrize(
    "call",
    [f"cuptiPCSampling{each}" for each in PC_CALLS] + [f"cuptiSassMetrics{each}" for each in SASS_CALLS],
)
def test_a_failing_probe_is_named_and_costs_only_its_own_evidence(counters, call, script):
    run = explain(counters, f"{script}; launch after ns=1000 times=40", FAKE_FAIL=f"{call}:1+")
    assert call in run.stderr and run.rows["gather"]["bound"] == "l1"
    assert (bool(run.records.of("study")), bool(run.records.of("hot_line"))) == ("PC" in call, "Sass" in call)
    assert run.rows["after"]["timed"] == 40


@pytest.mark.parametrize(
    "failing", ["cuptiCheckpointSave:1+", "cuptiCheckpointRestore:1", "cuLaunchKernelEx:1"]
)
def test_a_repeat_that_goes_wrong_leaves_the_result_right(counters, failing):
    assert "repeat_failed" not in explain(counters, STRIDED, FAKE_FAIL=failing).records.notices


@pytest.mark.parametrize("call", ["cuptiCheckpointRestore", "cuLaunchKernelEx"])
def test_one_that_cannot_be_made_good_says_so_and_fails(counters, call):
    run = counters.explain(STRIDED, env={"FAKE_FAIL": f"{call}:1+"})
    assert (run.status, run.records.notices) == (1, ["repeat_failed"])
    assert call in run.stderr


def test_a_sampled_graph_that_waits_unforeseen_is_given_up(counters):
    graph = "capture stream=s; launch gather stream=s waits=go; instantiate g stream=s; replay g stream=s"
    run = explain(counters, f"{graph}; launch b stream=t sets=go; sync; {DOUBLES}")
    assert "cuptiPCSamplingStart" in run.calls and run.rows["mixed"]["bound"] == "fp64"


@pytest.mark.parametrize(("kernel", "is_sampled"), [("bare", True), ("_ZN3cub9bare_sortEv", False)])
def test_of_code_without_lines_only_the_users_is_sampled(counters, kernel, is_sampled):
    run = explain(counters, f"launch {kernel} grid=5000 busy=dram ns=400000 times=4")
    assert ("cuptiPCSamplingStart" in run.calls) == is_sampled
