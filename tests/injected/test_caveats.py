"""Traffic that we cannot see, and figures that would include something else."""

import pytest
from support.fake_gpu import ONE_PASS, wait_for_text


@pytest.mark.parametrize(
    ("kernel", "reason", "caveat"), [("by_tma", "tma", "tma_loads"), ("by_texture", "texture", "textures")]
)
def test_loads_that_are_not_counted_are_named(host, engine, kernel, reason, caveat):
    run = host.command("run", "--engine", engine, "-o", "r.jsonl", script=f"launch {kernel} load=0/0")
    for record in (run.launches[0], run.records.kernels[kernel]):
        assert (record["missing"]["gld_efficiency"], record["caveats"]) == (reason, [caveat])
    assert "makes no such access" not in run.stderr

    records = host.folder / "r.jsonl"
    (row,) = host.rows(records)
    assert (row["missing"]["gld_efficiency"], row["caveats"]) == (reason, caveat)
    assert (
        host.command("check", records, "--min", "gld_efficiency=80", "--min", "gst_efficiency=80").status == 0
    )


def test_an_efficiency_that_leaves_some_loads_out_is_marked(counters):
    run = counters.command("run", script="launch by_tma; launch gather")
    marked = [line.split()[-1] for line in run.stderr.splitlines() if " tma_loads " in line]
    assert marked == ["by_tma"]
    assert "tma_loads: the kernel also loads by TMA" in run.stderr


def test_the_wait_of_a_dependent_launch_is_not_its_time(counters):
    script = "launch leader ns=50000000; launch {} ns=3000 early=40000000"
    follower = counters.run(script.format("follower"), metrics="none", trace=True).launches[1]
    assert (follower["duration_ns"], follower["waited_ns"]) == (3000, 40000000)
    working = counters.run(script.format("gather"), metrics="none", trace=True).launches[1]
    assert working["duration_ns"] == 40003000


def test_a_graph_node_that_may_have_waited_is_marked(counters):
    run = counters.run(
        """capture stream=s; launch leader stream=s ns=50000000; launch follower stream=s early=40000000
        instantiate g stream=s; replay g""",
        metrics="none",
    )
    assert [kernel.get("caveats") for kernel in run.records.kernels.values()] == [None, ["dependent_wait"]]


@pytest.mark.parametrize(("way", "switch"), [("preload", "profiler"), ("link", "warptally")])
def test_start_and_stop_apply_to_copies_and_calls(counters, way, switch):
    work = "launch a; copy; memset;"
    script = f"{work * 3} {switch} start; {work * 2} {switch} stop; {work * 4}"
    records = counters.profile(script, way, profile_from_start="off", api=True, metrics="none").records
    calls = {each["name"]: each["calls"] for each in records.of("copy") + records.of("api")}
    names = ["[CUDA memcpy HtoD]", "[CUDA memcpy DtoH]", "[CUDA memset]", "cudaLaunchKernel"]
    assert [calls[name] for name in names] == [2] * 4


def test_a_fatal_failure_is_told_after_a_harmless_one(counters):
    run = counters.run(
        "launch a; launch fatal", env={"FAKE_FAIL": "cuptiGetStreamIdEx:1", "FAKE_FATAL": "fatal"}
    )
    assert "cuptiGetStreamIdEx" in run.messages[0] and "the fake gave up" in run.messages[1]


def test_the_summary_warns_a_program_that_times_itself(counters):
    warning = "times that the program itself prints"
    assert warning in counters.command("run", script="launch a").stderr
    assert warning not in counters.command("run", "-m", "none", script="launch a").stderr


def test_the_calls_of_cuda_13_2_are_watched_where_cupti_knows_them(counters):
    def refused(version):
        log = counters.root / f"calls{version}"
        counters.run("launch a", env={"FAKE_CUPTI_VERSION": version, "FAKE_CALL_LOG": log})
        return log.read_text().splitlines().count("cuptiEnableCallback 1")

    assert (refused(130001), refused(130200)) == (8, 0)


def test_loads_that_mislead_the_counters_or_depend_on_timing_are_marked(host, engine):
    kernels = host.run("launch either_memory; launch spin; launch gather", never_waits="spin").records.kernels
    generic = ["generic_pointers"] if engine == "counters" else None
    assert [kernel.get("caveats") for kernel in kernels.values()] == [generic, ["polling"], None]


def test_only_code_that_was_read_is_known_to_move_whole_words(host):
    run = host.run("launch gather; launch by_bytes")
    assert [launch.get("whole_words") for launch in run.launches] == [True, None]


def test_the_launches_of_a_graph_with_a_loop_are_a_lower_bound_under_the_counters(host, engine):
    graph = "capture stream=s; launch body stream=s; instantiate g stream=s nested=1"
    host.run(f"{graph}; replay g times=5; launch plain", env={"FAKE_CONDITIONAL": 1})
    short = {row["kernel"] for row in host.rows(host.folder) if "launches" in row["lower_bounds"]}
    assert short == ({"body"} if engine == "counters" else set())


@pytest.mark.parametrize("crowded", [0, 1])
def test_only_another_process_on_the_same_gpu_is_company(counters, crowded):
    env = ONE_PASS | {"FAKE_CROWD_FILE": counters.root, "FAKE_CROWDED": crowded}
    run = counters.run("launch a; use device=1; launch b", env=env, metrics="bounds")
    assert [launch["device"] for launch in run.launches if "shared_gpu" in launch["caveats"]] == [crowded]


def start_with_bounds(host, script, **more):
    """The process, and the file that brings another process to its GPU."""
    crowd = host.root / "crowd"
    env = ONE_PASS | {"FAKE_CROWD_FILE": crowd} | more
    return host.start(script, env=env, metrics="bounds", sample="all", trace=True), crowd


def test_launches_are_marked_once_another_process_has_come(counters):
    process, crowd = start_with_bounds(counters, "launch a busy=dram ns=90000; sync; sleep 20\n" * 3000)
    try:
        wait_for_text(process, '"type":"launch"')
        crowd.touch()
        wait_for_text(process, "shared_gpu")
    finally:
        process.kill()
    first, *_, last = counters.finish(process).measured
    assert (first.get("caveats"), last["caveats"]) == (None, ["shared_gpu"])


def test_a_replay_is_marked_if_another_process_was_seen_before_or_after_it(counters):
    graph = "capture stream=s; launch a stream=s ns=3000; instantiate g stream=s"
    # A look of 0.2 s puts the next off for 10 s, so the only ones are those after each replay.
    slow = "nvmlDeviceGetComputeRunningProcesses:200+"
    process, crowd = start_with_bounds(
        counters, graph + "; replay g; sync; say done; read" * 4, FAKE_SLOW=slow
    )
    for change in (crowd.touch, crowd.unlink):
        assert process.stdout.readline() == "done\n"
        change()
        print(file=process.stdin, flush=True)
    caveats = [launch.get("caveats") for launch in counters.finish(process).launches]
    assert caveats == [None, ["shared_gpu"], ["shared_gpu"], None]
