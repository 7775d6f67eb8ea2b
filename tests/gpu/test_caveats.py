"""Figures that leave something out or take something in: see programs/unseen.cu and programs/children.cu."""

import pytest
from gpu.harness import device
from gpu.harness.runs import Run, profile, run, scenarios, warptally_run

CHECKED = {"tma_load_bytes": "bytes", "tma_store_bytes": "bytes"}


@pytest.fixture
def hopper():
    if device.compute_capability() < 9:
        pytest.skip("needs TMA and dependent launches, which came with Hopper")


@pytest.mark.parametrize("way", ["texture", "tma"])
def test_loads_that_are_not_counted_are_named(engine, way, request):
    if way == "tma":
        request.getfixturevalue("hopper")
    program = scenarios("hosts", way)
    result = profile(way, program, engine=engine)
    assert result.stdout == run(f"{way}-native", program).stdout
    assert result.records.kernels[f"by_{way}"]["missing"]["gld_efficiency"] == way


@pytest.mark.parametrize("name", CHECKED)
def test_the_bytes_of_tma_are_counted(hopper, name):
    result = profile("tma-bytes", scenarios("hosts", "tma"), f"-m {name}")
    assert result.records.kernels["by_tma"]["metrics"] == {name: 4 * 64 * 256}


def test_children_are_told_apart_or_marked(engine):
    program = scenarios("children", "children")
    result = profile("children", program, "--sample all", engine=engine)
    assert result.stdout == run("children-native", program).stdout
    parent = result.records.kernels["parent"]
    if engine == "counters":
        assert parent["caveats"] == ["with_children"]
    else:
        assert parent["metrics"]["gld_efficiency"] == 50
        assert result.records.kernels["child"]["device_launches"] == 6


def test_the_wait_of_a_dependent_launch_is_not_its_time(hopper):
    kernels = profile("dependent", scenarios("hosts", "dependent"), "-m none").records.kernels
    assert kernels["follower"]["total_ns"] < kernels["leader"]["total_ns"] / 50


def test_a_replay_is_marked_once_another_process_has_come():
    if device.count() > 1:
        pytest.skip("needs a machine with one GPU")
    command = warptally_run(scenarios("launches", "graph_with_pause"), "-m bounds --sample all --trace")
    with device.take(device.Turn.ALONE), Run("joined", command) as host:
        host.wait_until(lambda: "replayed" in host.stdout)
        with Run("neighbour", scenarios("hosts", "until_killed")) as neighbour:
            neighbour.wait_until(lambda: "\n3\n" in neighbour.stdout)
            host.finish()
    nodes = [launch for launch in host.records.launches if launch.get("graph")]
    assert [node.get("caveats") for node in nodes] == [None, ["shared_gpu"]]


def test_start_and_stop_apply_to_copies_and_calls():
    options = "--profile-from-start off --api -m none"
    records = profile("switched-copies", scenarios("hosts", "switched_copies"), options).records
    calls = {each["name"]: each["calls"] for each in records.of("copy") + records.of("api")}
    assert (calls["[CUDA memcpy DtoH]"], calls["cudaMemcpy"]) == (3, 3)
