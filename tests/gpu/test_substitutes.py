"""Where a chip's one pass cannot hold a bound's first formula, a later one stands in. They must agree."""

import csv
import functools
import re

import pytest
from gpu.harness.device import Turn
from gpu.harness.runs import profile, rows_of, run, scenarios, without_input
from support import BUILD, SOURCE, WARPTALLY
from support.chip_plans import CHIPS_AND_RELEASES, plan

with (SOURCE / "core" / "metrics" / "catalogue.tsv").open() as catalogue:
    FORMULAS = {
        row["name"]: row["formulas"].split(" | ") for row in csv.DictReader(catalogue, delimiter="\t")
    }
AGREEING = ("issue_busy_ns", "warp_instructions", "tensor_busy_ns", "fp64_busy_ns", "xu_busy_ns")
LANES = "lane_instructions"
MOST_LANES_OF_DIVERGENCE = 0.7
PAIRS = BUILD / "benchmarks" / "pairs"


@functools.cache
def measured(formulas):
    """{kernel: row}. A formula is given as (name, place), and is the row's `name_place`."""
    options = [f"--define={name}_{place}={FORMULAS[name][place]}" for name, place in sorted(formulas)]
    rows = {}
    for program in ([PAIRS, "before", "1"], scenarios("metrics", "pipelines")):
        command = [WARPTALLY, "run", "--replay", "application", "-m", "gputime", *options, "--", *program]
        rows |= rows_of(run("substitutes", without_input(*command), turn=Turn.ALONE, limit=90))
    return rows


@pytest.fixture(scope="module")
def rows():
    every = frozenset((name, place) for name in (*AGREEING, LANES) for place in range(len(FORMULAS[name])))
    return {kernel: row for kernel, row in measured(every).items() if row["gputime"] > 20e-6}


def values(row, name):
    """Of the formulas that this GPU has and the run read."""
    found = (row.get(f"{name}_{place}") for place in range(len(FORMULAS[name])))
    return [each for each in found if each is not None]


def spreads(name, rows, forced=None):
    """{kernel: how far apart its values are}"""
    found = {}
    for kernel, row in rows.items():
        each = [values(row, name)[0], *values(forced[kernel], name)] if forced else values(row, name)
        # No rule reads a unit that is busy for less than a twentieth of the time.
        if "busy" not in name or max(each) > 1e9 * row["gputime"] / 20:
            assert len(each) > 1, (kernel, name)
            found[kernel] = max(each) / min(each) - 1
    assert found
    return found


def assert_no_whole_warp_turns_divergent(rows, forced):
    lanes = {}
    for kernel, row in rows.items():
        whole = 32 * row["warp_instructions_0"]
        lanes[kernel] = (values(row, LANES)[0] / whole, values(forced[kernel], LANES)[-1] / whole)
    assert {kernel for kernel, (active, true) in lanes.items() if true > 1.01 * active} == set()
    divergent = {kernel for kernel, (_, true) in lanes.items() if true <= MOST_LANES_OF_DIVERGENCE}
    assert divergent and {kernel for kernel in divergent if lanes[kernel][0] > 0.9} == set()


@pytest.mark.parametrize("name", AGREEING)
def test_a_substitute_is_within_a_tenth(rows, name):
    assert {kernel: spread for kernel, spread in spreads(name, rows).items() if spread > 0.1} == {}


def test_leaving_out_false_predicates_makes_no_whole_warp_divergent(rows):
    assert_no_whole_warp_turns_divergent(rows, rows)


def formula_for(name, reads):
    return name, next(
        place
        for place, formula in enumerate(FORMULAS[name])
        if set(re.findall(r"[\w.]+__[\w.]+", formula)) <= reads
    )


@pytest.mark.parametrize(("chip", "release"), CHIPS_AND_RELEASES)
def test_another_chips_whole_plan_agrees_with_this_gpus_own(tmp_path, rows, chip, release, note):
    read, counters = plan(tmp_path, chip, release)
    forced = measured(frozenset(formula_for(name, counters) for name in read))
    comparable = [name for name in AGREEING if values(forced["saturate_tensor"], name)]
    widest = {name: max(spreads(name, rows, forced).values()) for name in comparable}
    note(", ".join(f"{name} {spread:.1%}" for name, spread in widest.items()))
    assert max(widest.values()) <= 0.1
    assert_no_whole_warp_turns_divergent(rows, forced)


def test_the_driver_gives_the_chips_own_rates():
    (device,) = profile("rates", [PAIRS, "before", "1", "harmless"], "-m none").records.of("device")
    assert device["max_blocks_per_sm"] in (16, 24, 32) and device["floats_per_double"] in (2, 32, 64)
