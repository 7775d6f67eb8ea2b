"""Collections that the program begins and ends through the C API, and windows of time."""

import json

import pytest
from support import LIBRARY
from support.fake_gpu import ONE_PASS, fake_cupti, logged_calls, traffic

OK, INACTIVE, INVALID, FAILED = "0", "1", "2", "5"
COPY = "_ZN2at6native4copyEv"


def dormant(host, script, env=None):
    run = host.profile(script, "link", env, dormant=True)
    assert run.status == 0, run.stderr
    run.said = run.stdout.splitlines()[:-1]
    return run


def block(name, body, options=""):
    return f"warptally begin output={name}.jsonl {options}; {body}; warptally end"


def after_the_start(calls):
    """Without the first subscription, which a dormant process makes and ends as CUDA starts."""
    return calls[calls.index("cuptiUnsubscribe") + 1 :]


def launches_in(records):
    return {name: kernel["launches"] for name, kernel in records.kernels.items()}


def test_a_dormant_process_only_makes_its_first_subscription_and_writes_nothing(counters):
    log = counters.root / "calls"
    script = f"launch a times=5; sync; subscribe {fake_cupti()}"
    run = counters.run(script, dormant=True, env={"FAKE_CALL_LOG": log})
    assert (run.files, run.stderr) == ({}, "cuptiSubscribe gave 0\n")
    # The program's own subscription is the first line, from the native run, and the last.
    ours = [call for call in logged_calls(log)[1:-1] if not call.endswith("GetVersion")]
    assert ours == ["cuptiSubscribe", "cuptiUnsubscribe"]


def test_a_block_begins_while_a_kernel_waits_for_it(counters):
    body = block("one", "launch a stream=t sets=go", "metrics=none")
    assert launches_in(dormant(counters, f"launch spin stream=s waits=go; {body}").records) == {"a": 1}


def test_each_block_has_exactly_its_own_launches_and_options(counters):
    first = block("one", "launch a load=32/4 times=3", "kernel=a")
    second = block("two", "launch a load=32/2 times=2; launch b; launch c", "kernel=regex:a|b sample=all")
    run = dormant(counters, f"launch before; {first}; launch between; {second}; launch after")
    assert (run.said, run.stderr) == ([OK] * 4, "")
    one, two = run.files["one.jsonl"], run.files["two.jsonl"]
    assert (launches_in(one), launches_in(two)) == ({"a": 3}, {"a": 2, "b": 1})
    assert traffic(one.launches[0]) == (32, 4)
    assert [traffic(each) for each in two.launches[:2]] == [(32, 2)] * 2
    assert (one[-1]["launches"], two[-1]["launches"]) == (3, 4)


def test_the_end_waits_for_kernels_and_graph_nodes(counters):
    graph = "capture stream=s; launch node stream=s ns=300000000; instantiate g stream=s"
    run = dormant(counters, f"{graph}; {block('one', 'replay g', 'metrics=none')}")
    assert run.records.kernels["node"]["total_ns"] == 300_000_000


def test_the_end_lets_go_of_cupti_and_of_the_profiler(counters):
    log = counters.root / "calls"
    script = f"{block('one', 'launch a')}; launch a times=9; subscribe {fake_cupti()}"
    run = dormant(counters, script, {"FAKE_CALL_LOG": log})
    assert "cuptiSubscribe gave 0\n" in run.stderr
    calls = logged_calls(log)
    ending = ["cuptiRangeProfilerDisable", "cuptiProfilerDeInitialize", "cuptiUnsubscribe"]
    assert [call for call in calls if call in ending] == ending


def test_an_end_during_another_threads_set_up_still_lets_go_of_the_profiler(counters):
    log = counters.root / "calls"
    script = f"launch a; {block('one', f'thread; launch {COPY}; end; sleep 300')}; join; sleep 600"
    dormant(counters, script, {"FAKE_CALL_LOG": log, "FAKE_SLOW": "cuptiProfilerInitialize:1000"})
    calls = after_the_start(logged_calls(log))
    life = ["cuptiProfilerInitialize", "cuptiProfilerDeInitialize", "cuptiUnsubscribe"]
    assert [call for call in calls if call in life] == life


def test_an_end_during_a_long_callback_lets_go_of_cupti_once_that_returns(counters):
    first = block("one", f"thread; launch {COPY}; end; sleep 300")
    script = f"launch a; {first}; join; {block('two', 'launch b load=128/32')}"
    run = dormant(counters, script, {"FAKE_SLOW": "cuptiGetStreamIdEx:3000"})
    assert run.files["two.jsonl"].kernels["b"]["metrics"]["gld_efficiency"] == 12.5


def test_a_block_beside_another_profiler_is_refused_and_leaves_no_file(counters):
    run = dormant(counters, f"launch a; subscribe {fake_cupti()}; warptally begin; warptally error; launch a")
    assert (run.said[0], run.files) == (FAILED, {})
    assert "CUPTI is held by" in run.said[1]


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("kernels=a", INVALID, "'kernels' is not an option of warptally. Did you mean kernel "),
        ("sample=some", INVALID, "'some' is not one of"),
        ("dormant=1", INVALID, "'dormant' is an option of a process's start"),
        ("replay=application", INVALID, "Only `warptally run`"),
        ("lines=1", FAILED, "must start before CUDA does"),
        ("output=/proc/none/x", FAILED, "Cannot write /proc/none/x"),
    ],
)
def test_a_refused_block_says_why_and_the_next_one_works(counters, options, status, words):
    counters.options = {}
    script = f"launch a; warptally begin {options}; warptally error; {block('good', 'launch b')}"
    run = dormant(counters, script)
    assert [run.said[0], *run.said[2:]] == [status, OK, OK]
    assert words in run.said[1]
    assert launches_in(run.records) == {"b": 1}


def test_only_one_collection_runs_at_a_time(counters):
    nested = dormant(counters, "warptally end; warptally begin; warptally begin; warptally error; launch a")
    assert nested.said[:3] == [INACTIVE, OK, FAILED]
    assert launches_in(nested.records) == {"a": 1}
    whole = counters.profile("launch a; warptally begin; warptally error", "link")
    assert "--dormant" in whole.stdout


@pytest.mark.parametrize("end", ["warptally end", ""])
def test_a_block_in_which_cuda_never_starts_has_a_whole_file(counters, end):
    run = dormant(counters, f"warptally begin; {end}; exit 0")
    assert [record["type"] for record in run.records] == ["run", "end"]


def test_lines_work_in_a_block_that_begins_before_cuda_and_only_once(instrument):
    script = f"{block('one', 'launch gather', 'lines=1')}; launch gather; warptally begin; warptally error"
    run = dormant(instrument, script)
    assert run.said[:3] == [OK, OK, FAILED]
    assert "once in a process" in run.said[3]
    (launch,) = run.launches
    assert launch["lines"][0]["file"].endswith("kernels.cu")


def test_results_stay_readable_after_the_end(counters):
    run = dormant(counters, f"{block('one', 'launch a load=32/4')}; warptally kernels gld_efficiency")
    assert [(each["name"], each["value"]) for each in json.loads(run.said[2])] == [("a", 25)]


def test_start_begins_to_collect_in_a_dormant_process(counters):
    for before in ["launch a", ""]:
        run = dormant(counters, f"{before}; warptally start; launch {COPY}")
        assert (
            [each["kernel"] for each in run.launches if each["measured"]]
            == list(run.records.kernels)
            == ["copy"]
        )


def test_start_begins_to_collect_in_a_library_that_was_loaded_after_cuda(counters):
    run = counters.profile(f"launch a; load {LIBRARY}; call warptally_start; launch {COPY}", None)
    assert [each["kernel"] for each in run.measured] == ["copy"]


def test_earlier_code_is_read_before_its_first_launch(counters):
    waiting = "launch spin stream=s waits=go; launch wake stream=t sets=go"
    earlier = "launch spin; launch wake; launch own; launch by_tma; launch unreadable; sync"
    body = f"launch own load=32/4; {waiting}; sync; launch by_tma load=0/0; launch unreadable"
    run = dormant(counters, f"{earlier}; {block('one', body)}")
    own, spin, by_tma, unreadable = (
        run.records.kernels[name] for name in ("own", "spin", "by_tma", "unreadable")
    )
    assert (own["metrics"]["gld_efficiency"], own.get("caveats")) == (25, None)
    assert (spin["launches"], spin["missing"]["gld_efficiency"]) == (1, "may_wait")
    assert (by_tma["caveats"], by_tma["missing"]["gld_efficiency"]) == (["tma_loads"], "tma")
    assert (unreadable["caveats"], unreadable["missing"]["gld_efficiency"]) == (["early_code"], "unread_code")
    assert run.stdout.endswith("kernels ran 10\n")


def test_earlier_code_that_cannot_be_uploaded_is_not_taken_for_its_twin(counters):
    body = block("one", "launch a module=other; launch a; launch a")
    run = dormant(counters, f"launch a; {body}", {"FAKE_FAIL": "cuGraphUpload:2"})
    assert [each["measured"] for each in run.launches][:2] == [True, False]
    assert "cuGraphUpload" in run.told("unread_code")


@pytest.mark.parametrize("call", ["cuptiActivityEnable", "cuGraphUpload"])
def test_a_failure_to_read_earlier_code_is_told_only_where_it_costs_metrics(counters, call):
    def run_with(metrics):
        body = block("one", "launch a", f"metrics={metrics}")
        return dormant(counters, f"launch a; {body}", {"FAKE_FAIL": f"{call}:1"})

    assert call in run_with("efficiency").told("unread_code")
    timed = run_with("none")
    assert (timed.records.of("notice"), launches_in(timed.records)) == ([], {"a": 1})


def test_the_replay_limit_holds_for_memory_from_before_the_block(counters):
    body = block("one", "launch a", "metrics=efficiency,gputime replay-limit=1GB")
    run = dormant(counters, f"allocate mb=17000; {body}")
    assert run.records.kernels["a"]["missing"]["gld_efficiency"] == "replay_too_large"


def test_the_bounds_of_earlier_code_are_sampled_and_a_waiting_kernel_ends(counters):
    body = "launch a busy=l1tex ns=90000; launch spin stream=s waits=go; launch wake stream=t sets=go"
    log = counters.root / "calls"
    script = f"launch a; launch spin; launch wake; {block('one', body, 'metrics=bounds')}"
    run = dormant(counters, script, ONE_PASS | {"FAKE_CALL_LOG": log})
    assert "cuptiRangeProfilerStart" not in log.read_text()
    first, spin = run.launches[:2]
    assert (first["measured"], first["duration_ns"]) == (True, 90000)
    assert first["metrics"]["l1_busy_ns"] == pytest.approx(0.9 * 90000, rel=0.05)
    assert (spin["kernel"], spin["measured"]) == ("spin", False)


def test_a_capture_that_began_before_the_block_is_not_disturbed(counters):
    body = f"launch node stream=s; launch {COPY} stream=t; instantiate g stream=s; replay g"
    run = dormant(counters, f"stream stream=t; capture stream=s mode=relaxed; {block('one', body)}")
    assert run.said == [OK, OK]
    assert launches_in(run.records) == {"copy": 1, "node": 1}
    assert run.records.kernels["copy"]["missing"]["gld_efficiency"] == "capturing"


@pytest.mark.parametrize(
    ("stream", "metrics", "is_broken"),
    [
        ("", "none", False),
        ("", "bounds", False),
        ("blocking=1", "efficiency", False),
        ("", "efficiency", True),
    ],
)
def test_a_capture_that_launches_nothing_meanwhile_is_spared_or_else_told_of(
    counters, stream, metrics, is_broken
):
    before = f"stream stream=t; stream stream=s {stream}; capture stream=s mode=relaxed; launch node stream=s"
    body = block("one", "launch a stream=t busy=xu ns=90000", f"metrics={metrics}")
    run = dormant(counters, f"{before}; {body}; instantiate g stream=s", ONE_PASS)
    assert ("cuStreamEndCapture gave 901" in run.said) == is_broken
    assert ("capture_broken" in run.records.notices) == is_broken
    assert len(run.measured) == (metrics == "bounds")
    assert run.records.kernels["a"]["timed"] == 1


def test_an_end_inside_a_capture_lets_go_once_that_is_over(counters):
    first = block("one", "launch a; capture stream=s; launch node stream=s")
    run = dormant(counters, f"{first}; instantiate g stream=s; {block('two', 'replay g')}")
    assert run.said == [OK] * 4
    assert [launches_in(each) for each in run.files.values()] == [{"a": 1}, {"node": 1}]


def test_a_range_that_was_opened_earlier_meets_the_blocks_filters(counters):
    inner = "launch a; pop; launch b"
    run = dormant(counters, f"launch a; push step; {block('one', inner, 'nvtx-include=step')}")
    assert launches_in(run.records) == {"a": 1}
    assert run.records.launches[0]["nvtx"] == ["step"]


@pytest.mark.parametrize("options", ["sample=all", "metrics=none api=1", "metrics=bounds"])
def test_blocks_begin_and_end_while_other_threads_launch(counters, options):
    threads = "".join(
        f"thread; until done; launch {COPY} stream={s}; sync stream={s}; end; end;" for s in "stu"
    )
    blocks = "; ".join(block(f"b{n}", "launch own; sleep 20", options) for n in range(8))
    run = dormant(counters, f"launch own; {threads} {blocks}; set done; join")
    assert run.said == [OK] * 16
    assert [launches_in(each)["own"] for each in run.files.values()] == [1] * 8


def test_blocks_leave_no_thread_behind(counters):
    blocks = "; ".join(block(f"b{n}", "launch a") for n in range(20))
    run = dormant(counters, f"{block('a', 'launch a')}; sleep 900; threads; {blocks}; sleep 900; threads")
    first, last = [line for line in run.said if line.startswith("threads")]
    assert first == last


def test_delay_and_duration_give_a_window(host):
    script = "launch early; sync; sleep 1500; launch inside load=32/4; sync; sleep 2000; launch late"
    run = host.run(script, delay="1s", duration="1.5s")
    assert (launches_in(run.records), traffic(run.measured[0])) == ({"inside": 1}, (32, 4))
    assert run.records[-1]["launches"] == 1
    assert 1.5e9 <= run.records[-1]["wall_ns"] < 2.5e9


def test_a_duration_leaves_out_the_set_up(counters):
    script = "launch first; sync; sleep 300; launch second; sync; sleep 2000; launch late"
    run = counters.run(script, env={"FAKE_SLOW": "cuptiRangeProfilerEnable:1500"}, duration="1s")
    assert launches_in(run.records) == {"first": 1, "second": 1}


def test_a_delay_that_outlasts_the_program_is_told(host):
    run = host.run("launch a", delay="1h")
    assert "3600 s" in run.told("delay_too_long")
    assert run.records.kernels == {}


def test_events_are_used_again_and_destroyed_only_before_launches_go_on(counters):
    """Threads that launch without pause starve cuEventDestroy."""
    log = counters.root / "calls"
    body = "launch a stream=s; launch spin stream=t; sync; " * 20
    dormant(counters, block("one", f"{body} launch a", "sample=all"), {"FAKE_CALL_LOG": log})
    calls = logged_calls(log)
    assert calls.count("cuptiRangeProfilerStart") == 21
    assert 0 < calls.count("cuEventCreate") == calls.count("cuEventDestroy_v2") <= 5
    ending = calls[calls.index("cuptiProfilerDeInitialize") : calls.index("cuptiUnsubscribe")]
    assert ending.count("cuEventDestroy_v2") == calls.count("cuEventDestroy_v2")


def test_a_block_that_begins_late_gets_lines_with_the_bounds_and_repeats_no_launch(counters):
    strided, log = "launch gather grid=500000 load=128/32 busy=l1tex ns=400000", counters.root / "calls"
    script = f"{strided}; {block('late', f'{strided} times=4', 'metrics=bounds lines=1')}"
    records = dormant(counters, script, ONE_PASS | {"FAKE_CALL_LOG": log}).files["late.jsonl"]
    assert [{each["mangled"] for each in records.of(kind)} for kind in ("hot_line", "study")] == [
        {"gather"}
    ] * 2
    assert (launches_in(records), "cuptiCheckpointSave" in logged_calls(log)) == ({"gather": 4}, False)
