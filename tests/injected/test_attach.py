"""`warptally attach` and `top`, on a server that runs on the fake GPU."""

import json
import os
import pty
import re
import select
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from support import WARPTALLY
from support.fake_gpu import HOST, ONE_PASS, SANITIZERS, logged_calls, read_valid
from support.processes import wait_until

COPY = "_ZN2at6native4copyEv"
REQUEST = f"launch own busy=xu ns=90000; launch {COPY} load=32/4 busy=xu ns=50000; replay g; sync; sleep 2"
GRAPH = "capture stream=s; launch node stream=s busy=tensor ns=200000; instantiate g stream=s"


def serving(then=""):
    loop = f"thread; until done; {REQUEST}; end; end"
    return f"{GRAPH}; {REQUEST}; {loop}; say ready; read; {then}; set done; join"


class Server:
    def __init__(self, host, process):
        self.host, self.process, self.pid = host, process, process.pid
        self.folder = host.root / f"client{self.pid}"
        self.folder.mkdir()
        assert process.stdout.readline() == "ready\n"

    def start(self, command, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        words = [WARPTALLY, command, str(self.pid), *arguments]
        return subprocess.Popen(words, cwd=self.folder, env=self.host.environment(), **pipes)

    def ask(self, command, *arguments):
        client = self.start(command, *arguments)
        client.out, client.err = client.communicate(timeout=120)
        return client

    def attached(self, name):
        """A client whose collection has begun, and would last for an hour."""
        client = self.start("attach", "--duration", "1h", "-o", name)
        assert "collecting in 1 process" in client.stderr.readline()
        return client

    def await_launch(self, name):
        wait_until(lambda: '"type":"launch"' in (self.folder / name).read_text())

    def records(self, name):
        wait_until(lambda: '"type":"end"' in (self.folder / name).read_text())
        return read_valid(self.folder / name, False)

    def connect(self):
        connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        connection.settimeout(60)
        connection.connect(f"\0warptally.{os.stat('/proc/self/ns/pid').st_ino}.{self.pid}")
        return connection

    def stop(self):
        """It must have served every request, in silence."""
        run = self.host.finish(self.process)
        assert (run.status, run.stderr, run.files) == (0, "", {})
        assert re.fullmatch(r"(kernels ran \d+\n|child ended with 0\n)+", run.stdout)


@pytest.fixture
def serve(counters):
    servers = []

    def start(script=None, way="preload", slow="", env=None, **options):
        variables = ONE_PASS | {"FAKE_SLOW": slow} | (env or {})
        process = counters.start(script or serving(), way, variables, **{"dormant": True} | options)
        servers.append(process)
        return Server(counters, process)

    yield start
    for process in servers:
        process.kill()


def test_a_kernel_that_is_launched_while_the_collection_starts_is_read(serve):
    visit = serve(slow="cuptiActivityRegisterCallbacks:50").ask("attach", "--duration", "1s")
    assert re.search(r"special functions \d+%.* own", visit.out), visit.out


def test_attach_prints_bounds_and_writes_records_again_and_again(serve):
    server = serve()
    first = server.ask("attach", "--duration", "1s")
    assert first.returncode == 0, first.err
    assert re.search(r"special functions \d+%.* own", first.out), first.out
    assert re.search(r"tensor cores \d+%.* node", first.out)
    (path,) = server.folder.iterdir()
    assert f"Records: {path.name}" in first.err
    assert path.name.startswith(f"warptally.{server.pid}.")

    second = server.ask("attach", "--duration", "1s", "-m", "efficiency", "-k", "copy", "-o", "two.jsonl")
    assert second.returncode == 0, second.err
    (copy,) = server.records("two.jsonl").kernels.values()
    assert copy["metrics"]["gld_efficiency"] == 25
    server.stop()


@pytest.mark.parametrize("work", ["launch own trace=slow", "replay slow"])
def test_a_visit_ends_cleanly_while_a_launch_is_writing_its_record(serve, work):
    graph = "capture stream=s; launch own stream=s trace=slow; instantiate slow stream=s"
    server = serve(f"{graph}; thread; until done; {work}; end; end; say ready; read; set done; join")
    visit = server.ask("attach", "--duration", "300ms", "-m", "none", "-o", "one.jsonl")
    records = server.records("one.jsonl")
    assert (visit.returncode, records.notices, records[-1]["dropped"]) == (0, [], 0)
    assert records.kernels["own"]["timed"] > 0
    server.stop()


@pytest.mark.parametrize("metrics", ["bounds", "efficiency"])
def test_a_job_that_keeps_launching_survives_the_ends_of_visits_with_cupti_12(serve, metrics):
    script = "thread; until done; launch own ns=400000; sync; end; end; say ready; read; set done; join"
    server = serve(script, slow="cuptiActivityFlushAll:20+", env={"FAKE_CUPTI_VERSION": 26})
    names = ["one.jsonl", "two.jsonl"]
    visits = [server.ask("attach", "--duration", "300ms", "-m", metrics, "-o", name) for name in names]
    server.stop()
    assert [visit.returncode for visit in visits] == [0, 0]
    assert all(server.records(name).kernels["own"]["measured"] > 0 for name in names)


@pytest.mark.parametrize("lines", [False, True])
def test_no_subscription_ends_while_a_thread_is_in_its_callback(serve, lines):
    """A job with lines has a subscriber between visits too, so each visit replaces it twice."""
    threads = "; ".join(
        f"thread; until done; replay g; launch own stream=s{n}; sync; end; end" for n in range(4)
    )
    script = f"{GRAPH}; replay g; sync; {threads}; say ready; read; set done; join"
    server = serve(script, slow="cuptiActivityFlushAll:20+", lines=lines)
    visits = [server.ask("attach", "--duration", "100ms", "-m", "none") for _ in range(4)]
    server.stop()
    assert [visit.returncode for visit in visits] == [0] * 4


def test_another_process_is_noticed_without_prolonging_a_sampled_replay(serve, counters):
    crowd, log = counters.root / "crowd", counters.root / "calls"
    loop = "thread; until done; replay g; sync; sleep 2; end; end"
    script = f"{GRAPH}; {loop}; say ready; read; set done; join"
    server = serve(script, env={"FAKE_CROWD_FILE": crowd, "FAKE_CALL_LOG": log})
    client = server.attached("one.jsonl")
    path = server.folder / "one.jsonl"
    wait_until(lambda: '"measured":true' in path.read_text())
    assert "shared_gpu" not in path.read_text()
    crowd.touch()
    wait_until(lambda: "shared_gpu" in path.read_text())
    server.stop()
    client.communicate(timeout=120)
    replays = re.findall("cuptiPmSamplingStart.*?cuptiPmSamplingDecodeData", " ".join(logged_calls(log)))
    assert replays and not any("nvml" in calls for calls in replays)


@pytest.mark.parametrize(
    ("slow", "metrics"),
    [
        ("cuptiProfilerInitialize", "bounds"),
        ("cuptiPmSamplingEnable", "bounds"),
        ("cuptiRangeProfilerEnable", "efficiency"),
    ],
)
def test_set_up_is_not_taken_from_the_duration(serve, slow, metrics):
    server = serve(slow=f"{slow}:1500")
    client = server.ask("attach", "--duration", "700ms", "-m", metrics, "-k", "copy", "-o", "one.jsonl")
    assert client.returncode == 0, client.err
    assert server.records("one.jsonl").kernels["copy"]["launches"] > 1
    server.stop()


@pytest.mark.parametrize(
    ("slow", "metrics"), [("cuptiRangeProfilerEnable", "efficiency"), ("cuptiPmSamplingEnable", "bounds")]
)
def test_set_up_in_a_later_launch_is_not_taken_from_the_duration(counters, slow, metrics):
    script = "launch spin; " if metrics == "efficiency" else "launch a busy=xu ns=50000; "
    script += f"{GRAPH}; replay g; launch b; sleep 50; launch last"
    run = counters.profile(
        script, env=ONE_PASS | {"FAKE_SLOW": f"{slow}:2500"}, metrics=metrics, duration="2s"
    )
    assert "last" in run.records.kernels


@pytest.mark.parametrize("early", [False, True])
def test_the_process_says_when_it_has_ended_even_to_a_slow_reader(serve, early):
    server = serve()
    with server.connect() as connection:
        options = {"output": [f"{server.folder}/one.jsonl"], "duration": ["1h" if early else "100ms"]}
        connection.send(json.dumps({"begin": options}).encode())
        assert "path" in json.loads(connection.recv(4096))
        if early:
            connection.send(b'{"end":true}')
        hang_up = select.poll()
        hang_up.register(connection, select.POLLRDHUP)
        assert hang_up.poll(60_000)
        assert json.loads(connection.recv(4096)) == {"ended": True}
        assert read_valid(server.folder / "one.jsonl", False)[-1]["type"] == "end"
    server.stop()


def test_a_slow_start_does_not_shorten_the_watch_for_a_capture(serve):
    server = serve(slow="cuptiSubscribe:500+")
    client = server.attached("one.jsonl")
    server.await_launch("one.jsonl")
    client.kill()
    records = server.records("one.jsonl")
    assert min(each["start_ns"] for each in records.launches) - records[0]["started_ns"] >= 0.7e9
    server.stop()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_collection_ends_with_the_client(serve, number):
    server = serve()
    client = server.attached("one.jsonl")
    server.await_launch("one.jsonl")
    client.send_signal(number)
    out, _ = client.communicate(timeout=60)
    assert ("Limited by" in out) == (number == signal.SIGINT)
    assert server.records("one.jsonl").kernels
    assert server.ask("attach", "--duration", "300ms", "-m", "none").returncode == 0
    server.stop()


def test_a_stopped_client_does_not_prolong_the_collection(serve):
    server = serve()
    client = server.start("attach", "--duration", "1s", "-o", "one.jsonl")
    client.stderr.readline()
    client.send_signal(signal.SIGSTOP)
    assert server.records("one.jsonl")[-1]["wall_ns"] >= 1e9
    client.send_signal(signal.SIGCONT)
    assert client.wait(60) == 0
    server.stop()


@pytest.mark.parametrize("then", ["", "fork; _exit 0; end; reap", "close_descriptors; sleep 1500"])
def test_the_program_may_exit_fork_or_close_our_descriptors_meanwhile(serve, then):
    server = serve(serving(then))
    client = server.attached("one.jsonl")
    server.await_launch("one.jsonl")
    server.stop()
    assert client.wait(60) == 0
    assert server.records("one.jsonl")[-1]["type"] == "end"


def test_a_forked_child_does_not_keep_the_client_waiting(serve):
    server = serve(serving("fork; read; _exit 0; end"))
    client = server.attached("one.jsonl")
    server.await_launch("one.jsonl")
    os.write(server.process.stdin.fileno(), b"x")
    assert server.process.wait(60) == 0
    assert client.wait(60) == 0
    server.stop()


def test_a_second_client_is_refused(serve):
    server = serve()
    first = server.attached("one.jsonl")
    second = server.ask("attach")
    assert (second.returncode, "Another `warptally attach`" in second.err) == (2, True)
    first.kill()
    server.stop()


@pytest.mark.parametrize(
    ("request_bytes", "words"),
    [
        (b"\xff\x00{", "A request must be"),
        (b"[" * 100_000, "A request must be"),
        (b'{"begin":{"label":["' + b"x" * 140_000 + b'"]}}', "A request must be"),
        (b'{"begin":7}', "must be object"),
        (b'{"begin":{"sample":[3]}}', "must be string"),
        (b'{"begin":{"nonsense":["1"]}}', "'nonsense' is not an option"),
        (b'{"begin":{"lines":["1"]}}', "before CUDA"),
    ],
    ids=["bytes", "deep", "long", "number", "value", "name", "lines"],
)
def test_a_bad_request_gets_an_error_and_the_host_runs_on(serve, request_bytes, words):
    server = serve()
    with server.connect() as silent, server.connect() as connection:
        connection.send(request_bytes)
        assert words in json.loads(connection.recv(4096))["error"]
        assert silent.recv(1) == b""
    assert server.ask("attach", "--duration", "300ms", "-m", "none").returncode == 0
    server.stop()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
def test_another_user_gets_no_answer(serve):
    server = serve()
    os.seteuid(65534)
    try:
        connection = server.connect()
    finally:
        os.seteuid(0)
    with connection:
        try:
            connection.send(b'{"begin":{}}')
            answer = connection.recv(4096)
        except ConnectionError:
            answer = b""
    assert answer == b""
    server.stop()


@pytest.mark.parametrize(
    ("way", "words"), [(None, "was not started with warptally"), ("preload", "is not dormant")]
)
def test_a_process_that_is_not_dormant_gets_told_how_to_start(counters, way, words):
    server = Server(counters, counters.start(serving(), way))
    for command in ["attach", "top"]:
        client = server.ask(command)
        assert client.returncode == 2
        assert words in client.err
        assert "warptally run --dormant -- " in client.err
    assert counters.finish(server.process).status == 0


@pytest.mark.parametrize(("pid", "words"), [("abc", "not a process id"), ("2147483647", "no process")])
def test_a_bad_pid_is_named(counters, pid, words):
    run = counters.command("attach", pid)
    assert (run.status, words in run.stderr, pid in run.stderr) == (2, True, True)


def test_a_launchers_pid_means_every_process_below_it(counters):
    rank = f"{HOST} {counters.script(serving())} <&3"
    command = [
        WARPTALLY,
        "run",
        "--dormant",
        "--",
        "sh",
        "-c",
        f"exec 3<&0; RANK=0 {rank} & RANK=1 {rank}; wait",
    ]
    server = Server(counters, counters.spawn(command, counters.environment()))
    assert server.process.stdout.readline() == "ready\n"
    client = server.ask("attach", "--duration", "300ms", "-m", "none", "-o", "rank%r.jsonl")
    assert "collecting in 2 processes" in client.err
    assert [server.records(f"rank{n}.jsonl")[0]["rank"] for n in (0, 1)] == [0, 1]
    server.stop()


def test_a_busy_process_gets_the_named_file_and_an_idle_worker_adds_no_idle_time(counters):
    idle, busy = counters.script("launch warm; sync; say ready; read"), counters.script(serving())
    shell = f"exec 3<&0; {HOST} {idle} <&3 & {HOST} {busy}; wait"
    command = [WARPTALLY, "run", "--dormant", "--", "sh", "-c", shell]
    server = Server(counters, counters.spawn(command, counters.environment()))
    assert server.process.stdout.readline() == "ready\n"
    client = server.ask("attach", "--duration", "300ms", "-m", "none", "-o", "job.jsonl")
    assert "own" in server.records("job.jsonl").kernels
    assert len(list(server.folder.glob("job.*.jsonl"))) == 1 and "is taken" not in client.err
    assert server.ask("top", "--interval", "300ms", "--count", "1").out.count("GPU idle") == 1
    server.stop()


def test_fifty_visits_leave_the_servers_memory_and_descriptors_as_they_were(serve):
    server = serve()

    def visit(number):
        with server.connect() as connection:
            options = {"output": [f"{server.folder}/{number}.jsonl"], "metrics": ["bounds"]}
            connection.send(json.dumps({"begin": options}).encode())
            assert "path" in json.loads(connection.recv(4096))
            if number % 5 == 0:
                wait_until(lambda: '"type":"launch"' in (server.folder / f"{number}.jsonl").read_text())
        server.records(f"{number}.jsonl")

    def footprint():
        assert server.ask("attach", "--duration", "1s", "-m", "none").returncode == 0
        status = Path(f"/proc/{server.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s*(\d+)", status)[1]), len(os.listdir(f"/proc/{server.pid}/fd"))

    for number in range(10):
        visit(number)
    kilobytes, descriptors = footprint()
    for number in range(10, 60):
        visit(number)
    later_kilobytes, later_descriptors = footprint()
    assert abs(later_descriptors - descriptors) <= 1  # the last connection may still be closing
    assert SANITIZERS or later_kilobytes - kilobytes < 4000, (kilobytes, later_kilobytes)
    server.stop()


def test_top_shows_times_then_bounds_and_efficiencies(serve):
    server = serve()
    client = server.ask("top", "--interval", "500ms", "--count", "3")
    assert client.returncode == 0, client.err
    frames = re.split(rf"Process {server.pid}: \d+ launches in .*, GPU idle ~\d+%\.\n", client.out)[1:]
    assert len(frames) == 3
    assert re.findall(r" (node|own|\S*copy\S*)$", frames[0], re.MULTILINE)[:2] == ["node", "own"]
    assert "special" not in frames[0]
    assert re.search(r"special functions \d+% +~25.0 +~100.0 +\S*copy", frames[2])
    assert list(server.folder.iterdir()) == []
    server.stop()


def test_the_cost_of_tracing_a_graph_is_not_the_gpus_idle_time(counters):
    graph = "capture stream=s; launch node stream=s times=1000 ns=1000; instantiate g stream=s"
    records = counters.profile(f"{graph}; {'replay g; sync; ' * 5}", metrics="none").records
    assert records[-1]["measuring_ns"] >= 5 * 1000 * 1100


def test_top_redraws_a_terminal_and_q_quits(serve):
    server = serve()
    ours, theirs = pty.openpty()
    name = os.ttyname(theirs)

    def own_terminal():
        os.setsid()
        os.close(os.open(name, os.O_RDWR))

    client = server.start("top", "--interval", "100ms", stdin=theirs, stdout=theirs, preexec_fn=own_terminal)
    shown = b""
    while shown.count(b"\x1b[H\x1b[J") < 2:
        shown += os.read(ours, 4096)
    os.write(ours, b"q")
    assert client.wait(60) == 0
    server.stop()


def test_top_ends_with_the_job(serve):
    server = serve()
    client = server.start("top", "--interval", "100ms")
    assert "Process" in client.stdout.readline()
    server.stop()
    _, err = client.communicate(timeout=60)
    assert (client.returncode, "has ended" in err, "not started" in err) == (0, True, False)


def test_attach_waits_for_a_job_that_has_yet_to_start_cuda(counters):
    command = [WARPTALLY, "run", "--dormant", "--", HOST, counters.script(f"say ready; read; {serving()}")]
    server = Server(counters, counters.spawn(command, counters.environment()))
    client = server.start("attach", "--duration", "1s", "-m", "none")
    assert "waiting for process" in client.stderr.readline()
    os.write(server.process.stdin.fileno(), b"\n")
    out, _ = client.communicate(timeout=60)
    assert (client.returncode, "node" in out, server.process.stdout.readline()) == (0, True, "ready\n")
    server.stop()


def test_attach_stops_waiting_for_a_job_that_ends_without_cuda(counters):
    command = [WARPTALLY, "run", "--dormant", "--", HOST, counters.script("say ready; read; exit 0")]
    server = Server(counters, counters.spawn(command, counters.environment()))
    client = server.start("attach")
    assert "waiting for process" in client.stderr.readline()
    server.process.stdin.close()
    assert (client.wait(60), "has ended" in client.stderr.read()) == (2, True)


def test_attach_fails_when_it_has_recorded_nothing(serve):
    server = serve("launch a; say ready; read")
    assert server.ask("attach", "--duration", "100ms").returncode == 1
    server.stop()


@pytest.mark.parametrize(("metrics", "status"), [("bounds", 0), ("efficiency", 1)])
def test_attach_spares_a_silent_capture_or_says_what_it_did_and_fails(serve, metrics, status):
    loop = "thread; until done; launch own stream=t busy=xu ns=90000; sync stream=t; sleep 2; end; end"
    capture = "stream stream=t; capture stream=s mode=thread; launch node stream=s"
    server = serve(f"{capture}; {loop}; say ready; read; set done; join; instantiate g stream=s")
    client = server.ask("attach", "--duration", "500ms", "-m", metrics)
    assert (client.returncode, "invalidated a stream capture" in client.err) == (status, status != 0)
    assert ("gave 901" in server.host.finish(server.process).stdout) == (status != 0)


def test_attach_gives_up_on_work_that_would_hold_launches_for_long(serve):
    """Outside an attach, the wait for that kernel would be 10 s."""
    long = "read; launch lengthy stream=s waits=go; launch own stream=t; say passed; read; set go"
    server = serve(f"{GRAPH}; launch lengthy; launch own; sync; say ready; {long}")
    client = server.start("attach", "--duration", "5s", "-o", "one.jsonl")
    client.stderr.readline()
    time.sleep(1)  # it watches for captures first
    os.write(server.process.stdin.fileno(), b"\n")
    assert server.process.stdout.readline() == "passed\n"
    server.stop()
    client.communicate(timeout=60)
    assert server.records("one.jsonl").kernels["own"]["missing"]["dram_busy_ns"] == "gpu_busy"


STRIDED = "launch gather grid=500000 load=128/32 busy=l1tex ns=400000"
IN_A_GRAPH = "capture stream=s; launch mixed stream=s busy=fp64 ns=400000; instantiate g stream=s"


def serving_lines(before, request):
    serving = f"thread; until done; {request}; sync; sleep 2; end; end"
    return f"{before}; {request}; {serving}; say ready; read; set done; join"


def evidence_of(server, name):
    """The kernels with samples, those with counts by line, and the notices."""
    assert server.ask("attach", "--duration", "2s", "-o", name).returncode == 0
    records = server.records(name)
    return *(
        {each["mangled"] for each in records.of(kind)} for kind in ("hot_line", "study")
    ), records.notices


@pytest.mark.parametrize("version", [26, 130001])
def test_attach_gives_lines_for_earlier_code_again_and_again(serve, counters, version):
    server = serve(serving_lines("sync", STRIDED), env={"FAKE_CUPTI_VERSION": version})
    for name in ("one.jsonl", "two.jsonl"):
        assert evidence_of(server, name) == ({"gather"}, {"gather"}, [])
        (row,) = counters.rows(server.folder / name)
        assert (row["finding_cause"], bool(row["finding_line"])) == ("uncoalesced", True)
        assert server.records(name).of("site")
        assert server.ask("top", "--interval", "200ms", "--count", "2").returncode == 0
    server.stop()


def test_a_job_with_graphs_gets_lines_only_where_it_was_started_for_that(serve):
    script = serving_lines(IN_A_GRAPH, f"replay g; {STRIDED}")
    plain = serve(script)
    assert evidence_of(plain, "one.jsonl") == (set(), set(), ["earlier_graphs"])
    plain.stop()
    ready = serve(script, lines=True, engine="auto")
    for name in ("one.jsonl", "two.jsonl"):
        assert evidence_of(ready, name) == ({"gather", "mixed"}, {"gather"}, [])
    ready.stop()


def test_a_job_that_is_ready_for_lines_keeps_a_capture_beside_a_first_replay_and_a_visit(serve):
    loop = "thread; until done; replay g stream=t; sync stream=t; sleep 2; end; end"
    capture = "stream stream=t; capture stream=s mode=thread; launch node stream=s"
    script = f"{IN_A_GRAPH}; {capture}; {loop}; say ready; read; set done; join; instantiate h stream=s"
    server = serve(script, lines=True, engine="auto")
    assert evidence_of(server, "one.jsonl") == (set(), set(), ["earlier_graphs"])
    server.stop()


def test_such_a_job_is_not_visited_during_a_first_replay(serve):
    graph = "capture stream=s; launch mixed stream=s waits=go; instantiate g stream=s; replay g stream=s"
    rest = "read; set go; sync; reset; say ended; thread; until done; launch own; sync; sleep 2; end; end"
    server = serve(f"{graph}; say ready; {rest}; read; set done; join", lines=True, engine="auto")
    refused = server.ask("attach", "--duration", "300ms")
    assert (refused.returncode, "first replay has not ended" in refused.err) == (2, True)
    os.write(server.process.stdin.fileno(), b"\n")
    assert server.process.stdout.readline() == "ended\n"
    assert server.ask("attach", "--duration", "300ms").returncode == 0
    server.stop()
