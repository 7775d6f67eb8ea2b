"""The whole catalogue, users' formulas, and the events that only the instrumenting engine has."""

import collections

import pytest
from gpu.harness.device import Turn
from gpu.harness.runs import json_of, profile, scenarios
from support import Records

THREADS = 64 * 256
WIDTHS = [f"{kind}_inst_{bits}bit" for kind in ("gld", "gst") for bits in (8, 16, 32, 64, 128)]
FAIR_REASONS = {"no_accesses", "division_by_zero", "no_equivalent", "not_on_chip", "needs_own_run"}


def test_every_name_gives_a_value_or_a_reason(note):
    catalogue = json_of("metrics")
    names = [entry["name"] for entry in catalogue if entry["name"] not in WIDTHS]
    result = profile("catalogue", scenarios("metrics", "increment"), f"-m '{','.join(names)}'", limit=60)
    (launch,) = result.records.launches
    assert launch["metrics"].keys() >= set(names)
    reasons = {name: launch["missing"][name] for name in names if launch["metrics"][name] is None}
    passes = result.records.of("device")[0]["passes"]
    by_reason = dict(collections.Counter(reasons.values()))
    note(f"{len(names) - len(reasons)} values in {passes} passes; {by_reason}")
    assert {name: why for name, why in reasons.items() if why not in FAIR_REASONS} == {}
    assert len(reasons) < len(names) / 3
    assert result.stdout == "incremented once\n"


def test_a_formula_from_the_old_manuals_works_as_typed():
    formula = (
        "gld_throughput = ((128 * global_load_hit) + (l2_subp0_read_requests + l2_subp1_read_requests) * 32"
        " - (l1_local_ld_miss * 128)) / gputime"
    )
    options = f"--define '{formula}' -m gld_throughput,gputime,global_load_hit -k streaming"
    result = profile("old-formula", scenarios("metrics", "known"), options)
    metrics = result.records.launches[0]["metrics"]
    # Nothing is read twice, so all comes from L2, which may count a sector again when it crosses partitions.
    assert 0.95 <= metrics["gld_throughput"] * metrics["gputime"] / (4 << 27) <= 2.1


def test_the_instrumenting_engine_is_chosen_to_count_each_width():
    result = profile("widths", scenarios("metrics", "widths"), f"-m {','.join(WIDTHS)}", turn=Turn.SHARED)
    assert result.records[0]["engine"] == "instrument"
    assert result.records.launches[0]["metrics"] == dict.fromkeys(WIDTHS, THREADS)


def test_application_replay_joins_both_engines_in_one_formula():
    formula = (
        "gld_requested_throughput = (gld_inst_8bit + 2 * gld_inst_16bit + 4 * gld_inst_32bit"
        " + 8 * gld_inst_64bit + 16 * gld_inst_128bit) / gputime"
    )
    options = f"--replay application --define '{formula}' -m gld_requested_throughput,gputime -o joined.jsonl"
    result = profile("application-replay", scenarios("metrics", "widths"), options)
    (launch,) = Records.read(result.folder / "joined.jsonl").launches
    requested = launch["metrics"]["gld_requested_throughput"] * launch["metrics"]["gputime"]
    assert requested == pytest.approx((1 + 2 + 4 + 8 + 16) * THREADS)
