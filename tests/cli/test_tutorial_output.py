"""docs/tutorial.md shows what today's command prints for an H100's records. tests/gpu runs its commands."""

import json
import re
import shlex
import subprocess

from support import SOURCE, WARPTALLY, Records, tutorial
from support.pairs import without_other_kernels
from support.record_files import END

RECORDS = Records.read(SOURCE / "tests" / "cli" / "pairs" / "h100-one-run.jsonl.gz")
EXPLAIN = re.compile(r"warptally explain -k exact:(\w+) -o (\S+) -- \./pairs")


def keep_only(kernel, file):
    kept = without_other_kernels(RECORDS, kernel)
    kept[-1] = END  # the whole run's wall time says nothing of one kernel
    file.write_text("".join(json.dumps(each) + "\n" for each in kept))


def test_the_shown_output_is_that_of_the_records(tmp_path):
    steps = [step for step in tutorial.steps() if step.command.startswith("warptally ")]
    assert {step.command.split()[1] for step in steps} == {"explain", "diff", "check"}
    for step in steps:
        arguments = shlex.split(step.command)[1:]
        if explained := EXPLAIN.fullmatch(step.command):
            keep_only(explained[1], tmp_path / explained[2])
            arguments = ["report", explained[2]]
        env = {"COLUMNS": str(tutorial.COLUMNS)}
        done = subprocess.run([WARPTALLY, *arguments], cwd=tmp_path, env=env, capture_output=True, text=True)
        assert (done.stdout, done.returncode) == (step.shown, step.status), step.command
