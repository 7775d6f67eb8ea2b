"""The timeline, from the host's calls on the fake to the findings."""

from collections import Counter

from support.record_files import rows

WORK = "launch work busy=dram ns=4000000"


def calls(run):
    """Of each activity, in the records that stand."""
    found = Counter()
    for record in {record["settled"]: record for record in run.records.of("timeline")}.values():
        for entry in record["entries"]:
            found[entry["activity"]] += entry.get("calls", 0)
    return found


def causes(run):
    return [row["cause"] for row in rows(run.folder, "--by", "finding")]


def test_each_kind_of_call_is_booked(counters):
    step = f"{WORK}; sync; {WORK}; sync by=query; allocate mb=1 free=1; memset; copy bytes=100000; "
    found = calls(counters.explain(step * 10 + WORK))
    assert [found[name] for name in ("launch", "free", "copy", "pageable_copy")] == [21, 10, 10, 20]
    assert found["allocation"] == 21
    assert found["wait"] >= 10


def test_a_wait_in_a_loop_is_found_and_one_at_the_end_is_not(counters):
    run = counters.explain(f"{WORK}; sync; sleep 3; " * 20)
    assert causes(run)[0] == "host_sync"
    assert "after waits" in run.stderr
    assert "host_sync" not in causes(counters.explain(f"{WORK} times=20; sync; sleep 100; {WORK}"))


def test_a_graphs_nodes_are_told_from_launches(counters):
    graph = "capture stream=s; launch a stream=s; launch b stream=s; instantiate g stream=s"
    run = counters.explain(f"{graph}; replay g times=200; sync")
    assert (calls(run)["node"], calls(run)["launch"]) == (400, 0)
    assert not [row for row in rows(run.folder, "--by", "finding") if "graph" in row["cure"].lower()]


def test_a_plain_run_and_a_choice_of_kernels_keep_none(counters):
    assert counters.run(f"{WORK}; sync", sites=1).records.of("timeline") == []
    assert counters.explain(f"{WORK}; sync", "-k", "work").records.of("timeline") == []


def test_a_record_that_is_never_completed_costs_no_other_its_time(counters):
    run = counters.run("launch first trace=stuck; launch many ns=100 times=80000; sync", metrics="none")
    assert (run.records.kernels["many"]["timed"], run.records[-1]["dropped"]) == (80000, 0)


def test_a_record_that_cannot_be_read_counts_as_dropped_and_keeps_those_before_it(counters):
    run = counters.run("launch early times=3; launch last trace=blank; sync", metrics="none")
    assert [run.records.kernels[name]["timed"] for name in ("early", "last")] == [3, 0]
    assert (run.records.notices, run.records[-1]["dropped"]) == (["records_dropped"], 1)


def test_work_whose_records_were_lost_is_not_taken_for_an_idle_gpu(counters):
    graph = "capture stream=s; launch node stream=s ns=4000000; instantiate g stream=s"
    script = f"{graph}; " + f"{WORK}; replay g; sync; sleep 3; " * 20
    assert "GPU busy" in counters.explain(script).stderr
    run = counters.explain(script, env={"FAKE_NODE_ID_SHIFT": 100000})
    assert "records were dropped" in run.stderr
    assert "GPU busy" not in run.stderr
    assert "host_sync" not in causes(run)
