"""Timing in windows, letting go of the counters, and what the `end` record says of the cost."""

import re

import pytest

FIRST = 50_000  # launches that are all timed
PAST_THE_FIRST = f"launch a times={FIRST + 100} ns=1000; sync"


def test_counts_stay_exact_and_times_become_marked_estimates(counters):
    script = f"{PAST_THE_FIRST}; sleep 600; push late; launch a times=5000 ns=1000; copy; pop"
    run = counters.profile(script, overhead=0)
    folder, kernel = counters.folder, run.records.kernels["a"]
    assert kernel["launches"] == FIRST + 5100 == kernel["timed"] + kernel["estimated"] + kernel["measured"]
    late = run.records.of("range")[-1]
    assert (late["launches"], late["timed"], late["estimated_ns"]) == (5000, 0, 1000 * late["estimated"])
    assert late["estimated"] >= 5000 - kernel["measured"]
    assert (kernel["timed"], kernel["estimated_ns"]) == (FIRST, 1000 * kernel["estimated"])
    assert [copy["calls"] for copy in run.records.of("copy")] == [1, 1]
    assert (run.records[-1]["dropped"], run.messages) == (0, [])
    (row,) = counters.rows(counters.folder)
    assert (row["estimated_total_ns"], row["mean_ns"]) == (1000 * kernel["launches"], 1000)
    table = counters.command("report", folder).stdout
    assert table.splitlines()[1].split()[1:4] == ["~55.1", "ms", "~1.00"]


def test_launches_that_are_only_counted_follow_ranges_stops_and_threads(counters):
    many = "launch a times=2000 ns=1000"
    threads = "; ".join(f"thread; {many} stream=s{n}; end" for n in range(4))
    steps = [many, "push inner", many, "pop", many, "profiler stop", many, "profiler start", threads, "join"]
    records = counters.profile("; ".join([PAST_THE_FIRST, *steps]), overhead=0).records
    kernel = records.kernels["a"]
    assert kernel["launches"] == FIRST + 14_100 == kernel["timed"] + kernel["estimated"] + kernel["measured"]
    assert (records[-1]["launches"], records.of("range")[-1]["launches"]) == (FIRST + 16_100, 2000)
    assert kernel["host_timed"] < FIRST + 3000  # the others took the short way


def test_a_limit_on_launches_holds_between_the_windows(counters):
    records = counters.profile(f"{PAST_THE_FIRST}; launch a times=900", overhead=0, launch_count=FIRST + 500)
    assert records.records.kernels["a"]["launches"] == FIRST + 500


def test_a_handle_that_is_given_to_other_code_between_the_windows_counts_for_that(counters):
    loads = "; ".join(f"launch {name} module=jit via=driver times=2000; unload jit" for name in "bcbc")
    kernels = counters.profile(f"{PAST_THE_FIRST}; {loads}", overhead=0).records.kernels
    assert [kernels[name]["launches"] for name in "bc"] == [4000, 4000]


def test_a_kernel_that_slows_down_is_not_judged_by_the_start(counters):
    slow = "launch a times=4000 ns=9000; sync"
    # Each new kernel opens a window, and the pause lets its times arrive.
    script = f"{PAST_THE_FIRST}; launch b times=2; launch a times=600 ns=9000; sync; sleep 600; {slow}"
    kernels = counters.profile(script, overhead=0).records.kernels
    assert (kernels["b"]["timed"], kernels["a"]["timed"] < FIRST + 600) == (1, True)
    row = next(row for row in counters.rows(counters.folder) if row["kernel"] == "a")
    assert row["estimated_total_ns"] == pytest.approx(1000 * (FIRST + 100) + 9000 * 4600, rel=0.02)


@pytest.mark.parametrize("sites", [False, True])
def test_a_windows_times_count_from_where_it_was_though_they_come_later(counters, sites):
    slow = "launch b times=2; launch a times=20000 ns=9000; sync"
    records = counters.profile(f"{PAST_THE_FIRST}; {slow}", overhead=0, sites=int(sites)).records
    kernel = records.kernels["a"]
    assert kernel["estimated"] > 19000
    # The hundred fast launches before the window are taken for halfway between.
    assert kernel["estimated_ns"] == pytest.approx(9000 * kernel["estimated"], abs=100 * 9000)
    if sites:
        last = {site["id"]: site for site in records.of("site") if site["mangled"] == kernel["mangled"]}
        assert sum(site.get("estimated_ns", 0) for site in last.values()) == kernel["estimated_ns"]


def test_a_shape_between_the_windows_has_no_time_of_its_own(counters):
    counters.profile(f"{PAST_THE_FIRST}; sleep 600; launch a grid=2 times=50 ns=1000", overhead=0)
    folder = counters.folder
    (row,) = counters.rows(counters.folder)
    assert row["estimated_total_ns"] == 1000 * (FIRST + 150)
    shapes = counters.rows(folder, "--by", "shape")
    (late,) = [row for row in shapes if row["launches"] == 50]
    assert (late["estimated_total_ns"], late["missing"]["estimated_total_ns"]) == (None, "between_windows")


def test_a_graphs_nodes_are_counted_between_the_windows_too(counters):
    graph = "capture stream=s; launch node stream=s; instantiate g stream=s"
    script = f"{graph}; sleep 1100; {PAST_THE_FIRST}; replay g stream=s times=7; launch a times=900"
    kernels = counters.profile(script, overhead=0).records.kernels
    assert (kernels["node"]["launches"], kernels["node"]["timed"]) == (7, 7)
    assert kernels["a"]["estimated"] > 0


@pytest.mark.parametrize("options", [{"metrics": "none"}, {"sample": "first:1"}, {"overhead": 100}])
def test_other_ways_to_collect_time_every_launch(counters, options):
    kernel = counters.profile(PAST_THE_FIRST, **{"overhead": 0} | options).records.kernels["a"]
    assert (kernel["timed"] + kernel["measured"], "estimated" in kernel) == (FIRST + 100, False)


@pytest.mark.parametrize(("version", "rest"), [(130001, ["DeInitialize", "Initialize"]), (26, [])])
def test_threads_that_launch_at_once_make_it_let_go_of_the_counters(counters, version, rest):
    log = counters.root / "calls"
    threads = "; ".join(f"thread; launch a times=15000 stream=s{n}; end" for n in range(6))
    script = f"launch a; {threads}; join; sync; sleep 1000; launch b load=128/32"
    run = counters.profile(script, env={"FAKE_CALL_LOG": log, "FAKE_CUPTI_VERSION": version})
    calls = re.findall(r"Profiler(Initialize|DeInitialize|Enable|Disable)\b", log.read_text())
    assert calls[: 4 + len(rest)] == ["Initialize", "Enable", "Disable", *rest, "Enable"]
    kernels = run.records.kernels
    assert (kernels["a"]["launches"], kernels["b"]["metrics"]["gld_efficiency"]) == (90_001, 12.5)
    assert (run.records[-1]["dropped"], run.messages) == (0, [])


def test_the_end_record_says_what_measuring_and_watching_cost(host):
    few, many = (host.profile(f"launch a times={n}; sync", sample="first:1").records[-1] for n in (1, 3000))
    assert few["cost"]["watching_ns"] == 0 < many["cost"]["watching_ns"] < many["wall_ns"]
    cost = host.profile("launch a ns=50000000; sync").records[-1]["cost"]
    assert cost["sampling_ns"] > 5e6
