"""Figures for the whole run, and what `report`, `diff` and `check` make of their doubt."""

import pytest
from support.record_files import (
    END,
    measured,
    rows,
    shape_totals,
    timed,
    totals,
    unmeasurable,
    warptally,
    write,
)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "run.jsonl"


def sampled(path, *loads, launches=1000, name="k"):
    """Samples of equal weight and equal requests."""
    weight = launches // len(loads)
    samples = [measured(name, load, moved=round(3_200_000 / load), weight=weight) for load in loads]
    return write(path, *samples, totals(name, launches), shape_totals(name, 1, launches))


def test_each_sample_counts_as_often_as_its_weight(file):
    samples = measured("k", 100, moved=3200, weight=1), measured("k", 12.5, moved=25600, weight=99)
    (row,) = rows(write(file, *samples, totals("k", 100), shape_totals("k", 1, 100)))
    assert row["gld_efficiency"] == pytest.approx(100 * 100 / (1 + 99 * 8))
    assert row["estimated_wasted_bytes"] == 99 * 22400
    assert "~12.6" in warptally("report", file).stdout


def test_records_without_weights_go_by_the_launches_of_their_shapes(file):
    rare = [(measured("k", 100, moved=3200, blocks=n), shape_totals("k", n, 1)) for n in range(2, 22)]
    usual = measured("k", 12.5, moved=25600), shape_totals("k", 1, 980)
    (row,) = rows(write(file, *usual, *(record for pair in rare for record in pair), totals("k", 1000)))
    assert row["gld_efficiency"] == pytest.approx(100 * 1000 / (20 + 980 * 8))


def test_a_kernel_that_mostly_could_not_be_measured_has_no_figure(tmp_path, file):
    node = unmeasurable("k", "graph_node") | {"graph": True, "weight": 990}
    write(file, measured("k", 25, weight=10), node, totals("k", 1000), shape_totals("k", 1, 1000))
    (row,) = rows(file)
    assert (row["gld_efficiency"], row["missing"]["gld_efficiency"]) == (None, "graph_node")
    (row,) = rows(file, sampled(tmp_path / "instrumented.jsonl", 50, 50), command="diff")
    assert row["change"] == "unknown"


def test_launches_past_the_limit_of_shapes_count_once(file):
    many = [shape_totals("many", blocks, 1) for blocks in range(1, 33_000)]
    late = [timed("late", 1000)] * 100
    write(file, *many, totals("many", len(many)), *late, shape_totals("late", 1, 100), totals("late", 100))
    assert {row["kernel"]: row["launches"] for row in rows(file)} == {"many": len(many), "late": 100}


def test_an_interval_narrows_with_more_samples_and_closes_with_all(file):
    def width(samples):
        (row,) = rows(sampled(file, *[50] * samples))
        assert row["gld_efficiency_low"] <= row["gld_efficiency"] == 50 <= row["gld_efficiency_high"]
        return row["gld_efficiency_high"] - row["gld_efficiency_low"]

    assert width(2) > 20 > width(100) > width(1000) == 0
    assert "(95%)" in warptally("report", sampled(file, 50, 50)).stdout
    assert "(95%)" not in warptally("report", sampled(file, *[50] * 100)).stdout


def test_check_warns_where_the_interval_holds_the_limit(file):
    rule = "--min", "gld_efficiency=45"
    assert "--sample all" in warptally("check", sampled(file, 50, 50), *rule).stdout
    assert "--sample all" not in warptally("check", sampled(file, *[50] * 500), *rule).stdout
    warptally("check", sampled(file, 100, 12.5), *rule, status=1)


@pytest.mark.parametrize(
    ("before", "after", "change"),
    [
        ([50] * 2, [40] * 2, "worse"),
        ([100] * 40, [90] * 40, "worse"),
        ([100] * 27 + [12.5] * 13, [100] * 24 + [12.5] * 16, "same"),
        ([100] * 340 + [12.5] * 160, [100] * 250 + [12.5] * 250, "worse"),
        ([100], [100, 12.5], "same"),
    ],
)
def test_diff_and_check_both_see_a_fall_unless_sampling_could_have_caused_it(tmp_path, before, after, change):
    old, new = sampled(tmp_path / "old.jsonl", *before), sampled(tmp_path / "new.jsonl", *after)
    assert rows(old, new, command="diff")[0]["change"] == change
    verdict = warptally("check", new, "--baseline", old, status=int(change == "worse")).stdout
    assert ("Sampling alone" in verdict) == (change == "same")


def test_a_shape_that_only_one_run_measured_is_no_fall(tmp_path):
    counts = totals("k", 2), shape_totals("k", 1, 1), shape_totals("k", 2, 1)
    old = write(tmp_path / "old.jsonl", measured("k", 100, weight=1), *counts)
    second = measured("k", 12.5, moved=256_000, blocks=2, weight=1)
    new = write(tmp_path / "new.jsonl", measured("k", 100, weight=1), second, *counts)
    assert "Sampling alone" in warptally("check", new, "--baseline", old).stdout


def test_a_kernel_that_may_load_single_bytes_may_be_at_three_percent(file):
    def lowest(**more):
        (row,) = rows(
            write(file, measured("k", weight=1, **more), totals("k", 100), shape_totals("k", 1, 100))
        )
        return row["gld_efficiency_low"]

    assert (lowest(), lowest(whole_words=False)) == pytest.approx((12.5, 100 / 32), rel=0.01)


def in_windows(path, estimated_ns, longest_ns=1000, usual_ns=1000):
    """A run of 2 s, in which a fifth of 100,000 launches were timed."""
    times = {"total_ns": 19_999 * usual_ns + longest_ns, "min_ns": usual_ns, "max_ns": longest_ns}
    times |= {"timed": 20_000, "estimated": 80_000, "estimated_ns": estimated_ns}
    records = totals("k", 100_000) | times, shape_totals("k", 1, 100_000) | times
    return write(path, *records, end=END | {"wall_ns": 2 * 10**9})


def test_a_time_from_windows_may_be_as_long_as_the_run_leaves_room_for(file):
    (row,) = rows(in_windows(file, 80e6))
    assert 0.99e8 < row["total_ns_low"] <= row["estimated_total_ns"] == 1e8 < row["total_ns_high"] == 2e9
    assert "-m none" in warptally("check", file, "--max", "mean_ns=2000").stdout
    assert "rare slow ones may add up to 1.90 s" in warptally("report", file).stdout
    (row,) = rows(write(file, timed("k", 700), timed("k", 900)))
    assert "rare slow" not in warptally("report", file).stdout
    assert (row["total_ns_low"], row["total_ns_high"]) == (1600, 1600)


def test_a_slow_launch_that_only_one_run_happened_to_time_fails_no_gate(tmp_path, file):
    rule = "--baseline", in_windows(tmp_path / "old.jsonl", 80e6), "--time-tolerance", "10"
    assert "Sampling alone" in warptally("check", in_windows(file, 9e8, longest_ns=3e8), *rule).stdout
    warptally("check", in_windows(file, 160e6, 2000, 2000), *rule, status=1)


def test_a_site_takes_no_longer_than_its_kernel(file):
    """Its untimed launches are of the short shape."""
    shapes = shape_totals("k", 1, 10, 1, 1000), shape_totals("k", 2, 2, 2, 900_000)
    site = {"type": "site", "mangled": shapes[0]["mangled"], "file": "a.py", "function": "f"}
    one = site | {"id": 1, "line": 1, "launches": 11, "timed": 2, "total_ns": 901_000}
    other = site | {"id": 2, "line": 2, "launches": 1, "timed": 1, "total_ns": 900_000}
    write(file, totals("k", 12, 3) | {"total_ns": 1_801_000}, *shapes, one, other)
    assert rows(file)[0]["estimated_total_ns"] == 1_810_000
    assert [row["estimated_total_ns"] for row in rows(file, "--by", "site")] == [910_000, 900_000]


def test_launches_while_the_counters_were_let_go_count_in_no_window(file):
    before = measured("k", 100, weight=10, start_ns=5)
    after = measured("k", 25, weight=90, start_ns=20 * 10**9 + 5) | {"carried": 80}
    write(file, before, after, totals("k", 300), shape_totals("k", 1, 300), started_ns=5)
    found = [(row["window"], row["launches"]) for row in rows(file, "--by", "window:5s")]
    assert found == [("0", 10), ("20", 10)]
    assert rows(file)[0]["gld_efficiency"] == pytest.approx(32.5, abs=0.5)


def test_windows_show_when_a_kernel_turned_bad(file):
    samples = [measured("k", 100 if n < 7 else 25, weight=10, start_ns=n * 10**9 + 5) for n in range(10)]
    write(file, *samples, totals("k", 100), shape_totals("k", 1, 100), started_ns=5)
    found = [
        (row["window"], row["launches"], row["gld_efficiency"]) for row in rows(file, "--by", "window:5s")
    ]
    assert found == [("0", 50, 100), ("5", 50, 55)]
    assert [row["gld_efficiency"] for row in rows(file, "--by", "window")] == [100] * 7 + [25] * 3
    assert "not a time" in warptally("report", file, "--by", "window:soon", status=2).stderr
