"""Findings on the whole program, on programs/loops.cu and scripts/with_faults.py."""

import re
import statistics

import pytest
from gpu.harness.device import Turn
from gpu.harness.runs import json_of, needs, run, scenarios, script, warptally
from support import SOURCE

LOOPS = SOURCE / "tests" / "gpu" / "programs" / "loops.cu"
FAULTS = SOURCE / "tests" / "gpu" / "scripts" / "with_faults.py"


def marked(path):
    marks = [re.search(r"at fault: (\w+)$", text) for text in path.read_text().splitlines()]
    return {(mark[1], number) for number, mark in enumerate(marks, 1) if mark}


def rows(explained, by):
    return json_of("report", *explained.files, "--by", by)


def explain(command):
    return warptally("explain", "--", *command, turn=Turn.ALONE)


def native_ns(scenario):
    return 1e9 * float(run("loop", scenarios("loops", scenario), turn=Turn.ALONE).stderr.split()[-1])


@pytest.mark.parametrize("cause", ["host_sync", "repeated_allocation", "pageable_copy", "host_bound"])
def test_a_loop_gets_its_cause_first_and_its_fixed_form_gets_none(cause, note):
    before_ns = native_ns(cause)
    first = rows(explain(scenarios("loops", cause)), "finding")[0]
    assert first["cause"] == cause
    assert (cause, first["site_line"]) in marked(LOOPS)
    # One run is no yardstick: nine of the loop that allocates took from 107 to 208 ms.
    gain_ns = statistics.median([before_ns, native_ns(cause), native_ns(cause)]) - native_ns(f"{cause}=fixed")
    note(f"promised {first['saving_ns'] / 1e6:.0f} ms, gained {gain_ns / 1e6:.0f}")
    assert gain_ns / 2 < first["saving_ns"] < 2 * gain_ns
    assert rows(explain(scenarios("loops", f"{cause}=fixed")), "finding") == []


@needs("torch")
def test_a_training_steps_faults_are_found_at_their_lines_and_the_backward_pass_has_lines():
    explained = explain(script(FAULTS.name, "train"))
    assert {(row["cause"], row["site_line"]) for row in rows(explained, "finding")[:8]} >= marked(FAULTS)
    sites = rows(explained, "site")
    products = {row["site_line"] for row in sites if row["op"] == "AddmmBackward0"}
    assert products == {row["site_line"] for row in sites if row["op"] == "aten::linear"}
    with_line = sum(row["estimated_total_ns"] for row in sites if row["site_line"])
    assert with_line >= 0.95 * sum(row["estimated_total_ns"] for row in sites)
    assert explained.records[-1]["dropped"] == 0
