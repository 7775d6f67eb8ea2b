"""CUDA graphs: capture is undisturbed, nodes are runs, and other launches keep their own numbers."""

import pytest
from support.fake_gpu import traffic

SECTORS = {"before": 1, "left": 2, "right": 3, "after": 4, "beside": 5}


def launch(name, rest=""):
    return f"launch {name} load=32/{SECTORS[name]} ns={SECTORS[name]}000 {rest};"


def graph(name="g", mode="global", during="", rest=""):
    """Two branches and a memset."""
    return f"""capture stream=s mode={mode}; order first=s then=t; {launch("left", "stream=s")} {during}
        {launch("right", "stream=t module=other")} order first=t then=s; memset stream=s
        instantiate {name} stream=s {rest};"""


def profile(host, script, **options):
    run = host.run(f"memset; {script}", **options)
    assert "gave" not in run.stdout
    for each in run.launches:
        assert not each["measured"] or traffic(each) == (32, SECTORS[each["kernel"]]), each
        assert each["duration_ns"] in (None, 1000 * SECTORS[each["kernel"]]), each
    return run


def launch_counts(run):
    return {name: kernel["launches"] for name, kernel in run.records.kernels.items()}


@pytest.mark.parametrize("mode", ["global", "thread", "relaxed"])
@pytest.mark.parametrize("sample", ["auto", "all"])
def test_capture_is_undisturbed_and_a_captured_launch_is_not_a_run(host, mode, sample):
    script = (
        launch("before", "times=3") + graph(mode=mode, during="sleep 400") + "upload g;" + launch("after")
    )
    run = profile(host, script, sample=sample)
    assert launch_counts(run) == {"before": 3, "after": 1}
    assert all(run.column("measured"))
    assert (run.records[-1]["launches"], run.stderr) == (4, "")


@pytest.mark.parametrize("elsewhere", ["{}", "thread; {} end; join"], ids=["same-thread", "other-thread"])
def test_a_launch_beside_a_capture_has_its_own_numbers_or_a_reason(host, elsewhere):
    during = elsewhere.format(launch("beside", "stream=u module=third"))
    run = profile(host, launch("before") + graph(during=during) + "replay g;" + launch("after"), sample="all")
    (beside,) = [each for each in run.launches if each["kernel"] == "beside"]
    assert beside["measured"] or run.told(beside["missing"]["gld_efficiency"])
    assert run.records.kernels["after"]["measured"] == 1


@pytest.mark.parametrize("sample", ["auto", "all"])
@pytest.mark.parametrize("metrics", ["efficiency", "efficiency,sm__cycles_active.sum"])
def test_a_graph_never_shifts_the_numbers_of_another_launch(host, sample, metrics):
    script = graph() + (launch("before") + "replay g stream=s;" + launch("after")) * 6
    run = profile(host, script, sample=sample, metrics=metrics, trace=True)
    assert launch_counts(run) == dict.fromkeys(["before", "left", "right", "after"], 6)
    assert run.column("id") == list(range(24))
    assert run.records.kernels["after"]["measured"] == (6 if sample == "all" else 3)


def test_the_counters_engine_times_nodes_and_names_the_engine_that_measures_them(counters):
    run = profile(counters, graph() + "push step; replay g times=3; pop", sample="all")
    assert [(each["graph"], each["nvtx"]) for each in run.launches] == [(True, ["step"])] * 6
    assert {each["missing"]["gld_efficiency"] for each in run.launches} == {"graph_node"}
    assert run.records.kernels["right"]["total_ns"] == 9000
    assert "--engine instrument" in run.told("graph_node")


@pytest.mark.parametrize("rest", ["", "nested=1"])
@pytest.mark.parametrize(("sample", "measured"), [("all", 50), ("every:10", 5)])
def test_the_instrumenting_engine_measures_each_node_of_each_sampled_replay(
    instrument, rest, sample, measured
):
    run = profile(instrument, graph(rest=rest) + "upload g; replay g stream=s times=50", sample=sample)
    assert [(each["kernel"], each["graph"]) for each in run.measured] == [
        ("left", True),
        ("right", True),
    ] * measured
    assert (launch_counts(run), run.stderr) == ({"left": 50, "right": 50}, "")


def test_a_graph_survives_the_later_measuring_of_its_module(host):
    script = (
        graph() + "replay g; profiler start;" + launch("after") + "replay g;" + launch("after", "times=40")
    )
    run = profile(host, script + graph("h") + "replay h times=3; replay g", profile_from_start="off")
    assert launch_counts(run) == {"after": 41, "left": 5, "right": 5}


def test_a_graph_of_unselected_kernels_survives_the_measuring_of_their_module(host):
    run = profile(host, graph() + "replay g;" + launch("after") + "replay g", kernel="after")
    assert launch_counts(run) == {"after": 1}
    assert len(run.measured) == 1


def test_a_new_graph_with_an_old_handle_has_its_own_nodes(host):
    second = f"capture stream=s; {launch('after', 'stream=s module=third')} instantiate h stream=s; replay h"
    run = profile(host, graph() + "replay g; forget g;" + second)
    assert launch_counts(run) == {"left": 1, "right": 1, "after": 1}


@pytest.mark.parametrize("shift", [1, 2, 3, 1000])
def test_nodes_with_wrong_correlation_ids_lend_no_time_and_their_loss_is_told(counters, shift):
    script = graph() + "replay g;" + launch("after", "times=5") + "sync"
    run = profile(counters, script, env={"FAKE_NODE_ID_SHIFT": shift}, metrics="none", trace=True)
    assert run.column("duration_ns") == [4000] * 5
    assert "2 records were dropped" in run.told("records_dropped")


@pytest.mark.parametrize(("replays", "expected"), [(5, (12.5, None)), (6, (None, "graph_node"))])
def test_a_kernel_with_over_a_quarter_of_its_launches_in_nodes_is_unknown(counters, replays, expected):
    launch = "launch a stream=s load=128/32"
    graph = f"capture stream=s; {launch}; instantiate g stream=s; replay g stream=s times={replays}"
    run = counters.run(f"{graph}; {launch} times={20 - replays}; sync", sample="all")
    kernel = run.records.kernels["a"]
    assert (kernel["metrics"]["gld_efficiency"], kernel["missing"].get("gld_efficiency")) == expected
