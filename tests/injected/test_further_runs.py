"""What the commands that run a program again have in common."""

import os

import pytest
from support import WARPTALLY
from support.fake_gpu import HOST, ONE_PASS

GRAPH = (
    "capture stream=s; launch tile grid=5000 load=128/4 busy=l1tex ns=400000 stream=s; instantiate g stream=s"
)


@pytest.mark.parametrize("command", [["explain", "--rerun"], ["run", "--replay", "application"]])
def test_each_run_reads_a_file_from_where_the_first_began(instrument, counters, command):
    given, read = counters.root / "given", counters.root / "read"
    given.write_text("header\ndata\n")
    shell = f"cat >> {read}; exec {HOST} {counters.script(f'{GRAPH}; replay g times=2')}"
    with given.open() as file:
        os.lseek(file.fileno(), len("header\n"), os.SEEK_SET)
        words = [WARPTALLY, *command, "--", "sh", "-c", shell]
        run = counters.finish(counters.spawn(words, counters.environment(env=ONE_PASS), file))
    assert (run.status, run.records[0]["runs"], read.read_text()) == (0, 2, "data\n" * 2)
