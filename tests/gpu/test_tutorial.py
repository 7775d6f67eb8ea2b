"""The commands and edits of docs/tutorial.md, as they are written there."""

import os
import shutil

import pytest
from gpu.harness.device import Turn
from gpu.harness.runs import json_of, run, warptally
from support import WARPTALLY, manual


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_each_round_removes_its_finding_and_the_gate_fails_only_the_first(tmp_path, note):
    env = {"PATH": f"{WARPTALLY.parent}{os.pathsep}{os.environ['PATH']}"}
    for command in manual.tutorial_commands(tmp_path):
        words = ["sh", "-c", f'cd "$0" && {command}', tmp_path]
        done = run("tutorial", words, turn=Turn.ALONE, env=env, status=manual.status_of(command))
        assert "./tutorial" not in command or "0 wrong pixels" in done.stdout

    files = [tmp_path / f"{number}.jsonl" for number in (1, 2, 3, 4)]
    first, second, third, last = (
        [row["cause"] for row in json_of("report", file, "--by", "finding")] for file in files
    )
    assert set(first[:2]) == {"repeated_allocation", "uncoalesced"}
    assert (second[0], third[0]) == ("uncoalesced", "bank_conflicts")
    assert "repeated_allocation" not in second and "uncoalesced" not in third
    assert set(last).isdisjoint(first[:2] + third[:1])
    assert "repeated_allocation" in warptally("diff", *files[:2]).stdout
    for old, new in (files[1:3], files[2:4]):
        (change,) = json_of("diff", old, new, "-k", "transpose")
        note(f"promised {change['promised_ns'] / 1e6:.0f} ms, gained {change['gained_ns'] / 1e6:.0f}")
        assert change["change"] == "better"
    assert "transpose(" in (tmp_path / "gain.html").read_text()
