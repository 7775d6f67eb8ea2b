"""A forked graph, captured and replayed six times among ordinary launches: see programs/graphs.cu."""

import collections

import pytest
from gpu.harness.runs import profile, run, scenarios
from gpu.harness.tags import launches_of, tags

PROGRAM = scenarios("launches", "graph")
REPLAYS = 6
NODES = {"node_root": [100], "node_branch": [200, 300], "node_join": [400]}


@pytest.fixture(scope="module")
def native():
    return run("graph-native", PROGRAM)


@pytest.fixture(scope="module")
def profiled(engine):
    return profile("graph-all", PROGRAM, "--sample all", engine=engine)


def test_capture_and_replay_are_undisturbed(profiled, native):
    assert profiled.stdout == native.stdout


def test_a_graph_never_shifts_the_numbers_of_another_launch(profiled):
    assert tags(profiled.records, "before_graph") == [1]
    assert tags(profiled.records, "between_replays") == [11, 12, 13, 14]


def test_a_launch_beside_a_capture_has_its_own_numbers_or_a_reason(profiled):
    totals = profiled.records.kernels["beside_capture"]
    assert totals["launches"] == 1
    if totals["measured"]:
        assert tags(profiled.records, "beside_capture") == [2]
    else:
        assert totals["missing"]["gld_efficiency"] == "capturing"


def test_a_captured_launch_is_not_a_run(profiled):
    for kernel, nodes in NODES.items():
        assert profiled.records.kernels[kernel]["launches"] == REPLAYS * len(nodes)


def test_nodes_are_measured_on_every_replay_or_timed_with_the_reason(profiled, engine):
    for kernel, nodes in NODES.items():
        totals = profiled.records.kernels[kernel]
        assert all(launch["graph"] for launch in launches_of(profiled.records, kernel))
        if engine == "instrument":
            assert collections.Counter(tags(profiled.records, kernel)) == dict.fromkeys(nodes, REPLAYS)
        else:
            assert (totals["measured"], totals["timed"]) == (0, REPLAYS * len(nodes))
            assert totals["missing"]["gld_efficiency"] == "graph_node"
    if engine == "counters":
        assert "--engine instrument" in profiled.stderr


def test_sampled_nodes_keep_their_own_numbers(native):
    result = profile("graph-auto", PROGRAM, engine="instrument")
    assert result.stdout == native.stdout
    for kernel, nodes in NODES.items():
        found = tags(result.records, kernel)
        assert 0 < len(found) < REPLAYS * len(nodes)
        assert set(found) <= set(nodes)
    assert tags(result.records, "between_replays")[0] == 11


def test_an_updated_graph_is_measured_with_its_new_arguments(engine):
    program = scenarios("launches", "graph_update")
    result = profile("graph-update", program, engine=engine)
    assert result.stdout == run("graph-update-native", program).stdout
    assert result.records.kernels["node_updated"]["launches"] == 12
    found = tags(result.records, "node_updated")
    if engine == "instrument":  # the update follows 45 plain launches and six replays
        due = [10 if launch["id"] < 51 else 20 for launch in launches_of(result.records, "node_updated")]
        assert (found, set(due)) == (due, {10, 20})
    else:
        assert set(found) == {"graph_node"}


def test_a_loop_in_a_graph_runs_unchanged_and_shifts_nothing(engine):
    program = scenarios("launches", "graph_loop")
    result = profile("graph-loop", program, engine=engine)
    assert result.stdout == run("graph-loop-native", program).stdout
    assert tags(result.records, "between_replays") == [7]
    if engine == "instrument":
        assert tags(result.records, "node_in_loop") == [3 * 50]
    else:
        assert "graph_condition" in result.records.notices
        marks = [
            each.get("caveats", []) for name, each in result.records.kernels.items() if name == "node_in_loop"
        ]
        assert all("hidden_nodes" in each for each in marks)
        assert "caveats" not in result.records.kernels["between_replays"]


def test_lines_cover_every_node_of_a_large_graph():
    result = profile("large-graph", scenarios("launches", "large_graph"), "--lines", engine="instrument")
    assert sorted(tags(result.records, "long_node")) == list(range(1, 501))
    assert all(len(launch["lines"]) == 2 for launch in result.records.launches)
