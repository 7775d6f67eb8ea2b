"""Runs the real library inside the scripted host program of tests/fake, on the fake GPU."""

import functools
import json
import os
import re
import subprocess
from dataclasses import dataclass

import jsonschema
import pytest

from support import BUILD, LIBRARY, SOURCE, WARPTALLY, Records
from support.processes import wait_until

FAKES = BUILD / "fake"
HOST = FAKES / "fake_host"
LINKED_HOST = FAKES / "fake_linked_host"
SCHEMA = json.loads((SOURCE / "docs" / "records.schema.json").read_text())


def needed_libraries(path):
    listing = subprocess.run(["readelf", "-d", path], capture_output=True, text=True, check=True).stdout
    return re.findall(r"NEEDED.*\[(.*)\]", listing)


# A sanitizer's runtime must be the first library of a process.
SANITIZERS = [name for name in needed_libraries(LIBRARY) if re.match("lib(asan|tsan)", name)]
needs_real_cupti = pytest.mark.skipif(
    bool(SANITIZERS), reason="CUPTI opens PerfWorks with RTLD_DEEPBIND, which the sanitizers refuse"
)
ONE_PASS = {"FAKE_PASS_COUNTERS": 32}  # holds all the counters of the bounds


def fake_cupti():
    return next(FAKES.glob("libcupti.so.*"))


@functools.cache
def validator(kind):
    return jsonschema.Draft202012Validator(SCHEMA["$defs"][kind] | {"$defs": SCHEMA["$defs"]})


def nulls(record):
    fields = [record, record.get("metrics", {}), record.get("counters", {}), *record.get("lines", [])]
    return {key for each in fields if isinstance(each, dict) for key, value in each.items() if value is None}


def outline(value):
    """Equal for records that differ only in how large their positive numbers are."""
    if isinstance(value, dict):
        return tuple((key, outline(each)) for key, each in value.items())
    if isinstance(value, list):
        return tuple(map(outline, value))
    return (int, 1) if type(value) is int and value > 0 else (type(value), value)


VALIDATED = set()


def read_valid(path, cut_short):
    """The records of a file that keeps every promise of docs/records.md."""
    *lines, rest = path.read_bytes().split(b"\n")
    assert cut_short or not rest  # a kill can land inside a write
    records = Records(json.loads(line.decode()) for line in lines)
    devices = set()
    for record in records:
        if (key := outline(record)) not in VALIDATED:
            validator(record["type"]).validate(record)
            assert nulls(record) == set(record.get("missing", {})), record
            VALIDATED.add(key)
        if record["type"] == "device":
            devices.add(record["device"])
        assert record["type"] != "launch" or record["device"] in devices
    assert records.of("run") == records[:1]
    assert records.of("end") in ([], records[-1:])
    assert len({launch["id"] for launch in records.launches}) == len(records.launches)
    told = [
        each["message" if each["code"] == "collection_failed" else "code"] for each in records.of("notice")
    ]
    assert len(set(told)) == len(told)
    return records


def escaped(text):
    """Any text or bytes, as one word of a script."""
    return "".join(f"%{byte:02x}" for byte in (text.encode() if isinstance(text, str) else text))


def traffic(launch, kind="gld"):
    """A launch's bytes and sectors for each block, which is how a script gives them."""
    blocks = launch["grid"][0]
    return launch["counters"][f"{kind}_requested_bytes"] / blocks, launch["counters"][
        f"{kind}_sectors"
    ] / blocks


def counter_for_each_block(name):
    """What the fake counts for a counter that has no meaning to it."""
    return functools.reduce(lambda total, byte: (31 * total + byte) % 9973, name.encode(), 0) + 2


def logged_calls(log):
    """The names in a FAKE_CALL_LOG, in order."""
    return [line.split()[0] for line in log.read_text().splitlines()]


def wait_for_text(process, text):
    """Until the record file of a program that is still running has it."""
    wait_until(lambda: any(text.encode() in path.read_bytes() for path in process.folder.iterdir()))


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    files: dict

    @property
    def records(self):
        (only,) = self.files.values()
        return only

    @property
    def launches(self):
        return self.records.launches

    @property
    def measured(self):
        return [launch for launch in self.launches if launch["measured"]]

    @property
    def messages(self):
        return [line for line in self.stderr.splitlines() if line.startswith("warptally: ")]

    def column(self, field):
        return [launch[field] for launch in self.launches]

    def told(self, code):
        """The message of a notice, which must also be on stderr once."""
        (message,) = [notice["message"] for notice in self.records.of("notice") if notice["code"] == code]
        assert self.messages.count(f"warptally: {message}") == 1, self.stderr
        return message


class Host:
    """Each run has a folder of its own. Options are warptally's, as keywords: launch_skip=2."""

    def __init__(self, root, **options):
        self.root = root
        self.options = options
        self.runs = 0
        self.hang_seconds = 120

    def new_folder(self):
        self.runs += 1
        self.folder = self.root / f"run{self.runs}"
        self.folder.mkdir()
        return self.folder

    def script(self, text):
        """Unless the program ends itself first, it waits for its kernels and prints how many ran."""
        path = self.root / f"script{len(list(self.root.glob('script*')))}"
        path.write_text(f"{text}\nresults\n")
        return path

    def environment(self, way=None, env=None, **options):
        variables = {
            "PATH": os.environ["PATH"],
            "LD_LIBRARY_PATH": str(FAKES),
            "FAKE_COUNTER_LOCK": str(self.root / "counters"),
            # GCC 12's TSan can take the heap before a thread-local block for its size, and then aborts.
            "TSAN_OPTIONS": "halt_on_error=1 die_after_fork=0 atexit_sleep_ms=0 report_thread_leaks=0"
            " intercept_tls_get_addr=0",
            "ASAN_OPTIONS": "detect_leaks=0 verify_asan_link_order=0 handle_sigill=1",
        }
        if way == "preload":
            variables["LD_PRELOAD"] = ":".join([*SANITIZERS, str(LIBRARY)])
        elif way == "injection":
            variables["CUDA_INJECTION64_PATH"] = str(LIBRARY)
        for name, value in (self.options | options).items() if way else ():
            text = (
                "\n".join(value) if isinstance(value, list) else str(int(value) if value is True else value)
            )
            variables[f"WARPTALLY_{name.upper()}"] = text
        variables |= {name: str(value) for name, value in (env or {}).items()}
        if "FAKE_CUPTI_VERSION" in variables or "cuptiGetVersion" in variables.get("FAKE_FAIL", ""):
            # The program's own copy is never passed over. Any other might be, for this machine's real one.
            preloaded = variables.get("LD_PRELOAD") or ":".join(SANITIZERS)
            variables["LD_PRELOAD"] = f"{preloaded}:{fake_cupti()}"
        return variables

    def spawn(self, command, environment, stdin=subprocess.PIPE):
        pipes = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(command, cwd=self.new_folder(), env=environment, errors="replace", **pipes)
        process.folder = self.folder
        return process

    def start(self, script, way="preload", env=None, **options):
        program = LINKED_HOST if way == "link" else HOST
        return self.spawn([program, self.script(script)], self.environment(way, env, **options))

    def finish(self, process):
        try:
            stdout, stderr = process.communicate(timeout=self.hang_seconds)
        finally:
            process.kill()
        assert not re.search("FAKE GPU|Sanitizer:|runtime error", stderr), stderr
        killed = process.returncode < 0
        files = {
            str(path.relative_to(process.folder)): read_valid(path, killed)
            for path in sorted(process.folder.rglob("*.jsonl"))
        }
        return Run(process.returncode, stdout, stderr, files)

    def native(self, script, env=None):
        return self.finish(self.start(script, None, env))

    def profile(self, script, way="preload", env=None, **options):
        return self.finish(self.start(script, way, env, **options))

    def run(self, script, way="preload", env=None, **options):
        """Profiles the script, and checks that the program prints and ends as it does without us."""
        native = self.native(script, env)
        assert native.status != -6 or "abort" in script, native.stderr
        run = self.profile(script, way, env, **options)
        assert (run.status, run.stdout) == (native.status, native.stdout), run.stderr
        return run

    def command(self, *arguments, script=None, env=None):
        """The `warptally` command, with the scripted program after its arguments."""
        program = [] if script is None else ["--", HOST, self.script(script)]
        words = [WARPTALLY, *arguments, *program]
        return self.finish(self.spawn(words, self.environment(env=env), subprocess.DEVNULL))

    def rows(self, records, *options):
        """What `warptally report` makes of the records, as data."""
        return json.loads(self.command("report", records, "--format", "json", *options).stdout)

    def explain(self, script, *options, env=None):
        """The run, with its `folder`, and its report's `rows` by kernel."""
        run = self.command("explain", *options, script=script, env=ONE_PASS | (env or {}))
        run.folder = self.folder
        run.rows = {row["kernel"]: row for row in self.rows(run.folder)}
        return run
