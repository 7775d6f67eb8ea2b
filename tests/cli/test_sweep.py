import csv
import io
import os
import pty
import shlex
import signal

import pytest
from support.processes import STAND_IN, finish, is_running, start, wait_until, warptally


def arguments(values, *flags, folder="out"):
    return ["sweep", "-p", f"stride={values}", "-o", folder, "--format", "csv", *flags, *STAND_IN, "{stride}"]


def sweep(path, values, *flags, folder="out", env=None):
    return warptally(path, *arguments(values, *flags, folder=folder), env={"CALLS": "calls"} | (env or {}))


def rows(result):
    return {row["stride"]: row for row in csv.DictReader(io.StringIO(result.stdout))}


def efficiencies(result):
    return {stride: float(row["gld_efficiency"]) for stride, row in rows(result).items() if row["kernel"]}


def calls(path):
    return (path / "calls").read_text().split()


def dry_run(path, *words):
    result = warptally(path, "sweep", "--dry-run", *words)
    assert result.returncode == 0, result.stderr
    return [shlex.split(line) for line in result.stdout.splitlines()]


def test_one_table_has_each_point_with_efficiency_and_time(tmp_path):
    result = sweep(tmp_path, "1..16:x2", folder="100% sure")
    assert result.returncode == 0
    assert list(efficiencies(result).items()) == [("1", 100), ("2", 50), ("4", 25), ("8", 12.5), ("16", 6.25)]
    assert [float(row["mean_ns"]) for row in rows(result).values()] == [1000, 2000, 4000, 8000, 16000]
    assert "[5/5] stride=16" in result.stderr


def test_a_single_point_still_has_its_column(tmp_path):
    assert efficiencies(sweep(tmp_path, "2")) == {"2": 50}


def test_a_failed_point_is_a_row_that_says_why_and_adds_no_numbers(tmp_path):
    result = sweep(tmp_path, "fail,2,crash,idle")
    assert result.returncode == 1
    assert efficiencies(result) == {"2": 50}
    assert {stride: row["status"] for stride, row in rows(result).items()} == {
        "fail": "exit status 1: out of memory",
        "2": "ok",
        "crash": "killed by signal 9 (Killed)",
        "idle": "no CUDA kernel was seen",
    }


def test_a_sweep_whose_points_all_fail_still_gives_its_table(tmp_path):
    result = sweep(tmp_path, "fail")
    assert (result.returncode, list(rows(result))) == (1, ["fail"])


def test_the_time_limit_ends_the_program_and_its_children(tmp_path):
    result = sweep(tmp_path, "hang", "--time-limit", "3s")
    assert rows(result)["hang"]["status"] == "timed out after 3 s"
    wait_until(lambda: not is_running((tmp_path / "hung").read_text()))


def test_running_again_does_only_what_is_missing(tmp_path):
    first = sweep(tmp_path, "1,fail")
    assert sweep(tmp_path, "1,fail").stdout == first.stdout
    assert calls(tmp_path) == ["1", "fail"]
    sweep(tmp_path, "1,fail", "--retry-failed")
    assert calls(tmp_path)[2:] == ["fail"]
    more = sweep(tmp_path, "1,fail", "--repeats", "2")
    assert calls(tmp_path)[3:] == ["1", "fail"]
    assert rows(more)["1"]["launches"] == "2"
    assert rows(more)["fail"]["status"].startswith("2 of 2 runs failed")


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_killed_sweep_leaves_nothing_running_and_resumes(tmp_path, how):
    process = start(tmp_path, *arguments("1,2,4"), env={"CALLS": "calls", "HANG_AT": "2"})
    wait_until((tmp_path / "hung").exists)
    hung = (tmp_path / "hung").read_text()
    process.send_signal(how)
    assert finish(process).returncode == -how
    wait_until(lambda: not is_running(hung))
    resumed = sweep(tmp_path, "1,2,4")
    assert calls(tmp_path) == ["1", "2", "2", "4"]
    assert efficiencies(resumed) == {"1": 100, "2": 50, "4": 25}
    assert {row["launches"] for row in rows(resumed).values()} == {"1"}


def test_two_sweeps_at_once_do_each_run_once(tmp_path):
    both = [start(tmp_path, *arguments("1..6"), env={"CALLS": "calls"}) for _ in range(2)]
    assert [len(efficiencies(finish(process))) for process in both] == [6, 6]
    assert sorted(calls(tmp_path)) == list("123456")


@pytest.mark.parametrize("folders", [["out"] * 3, ["a", "b", "c"]])
@pytest.mark.parametrize("first", [0, 1])
def test_shards_cover_each_point_once_and_report_merges_them(tmp_path, folders, first):
    shards = [sweep(tmp_path, "1,2,4,fail", "--shard", f"{first + i}/3", folder=folders[i]) for i in range(3)]
    assert sorted(shard.returncode for shard in shards) == [0, 0, 1]
    assert sorted(calls(tmp_path)) == ["1", "2", "4", "fail"]
    merged = warptally(tmp_path, "report", "--format", "csv", *folders)
    assert efficiencies(merged) == {"1": 100, "2": 50, "4": 25}
    assert "out of memory" in rows(merged)["fail"]["status"]
    assert len(merged.stdout.splitlines()) == 5


def test_a_report_shows_the_points_that_have_not_run(tmp_path):
    sweep(tmp_path, "1,2", "--shard", "0/2")
    assert rows(warptally(tmp_path, "report", "--format", "csv", "out"))["2"]["status"] == "not run"


def test_gpus_each_get_a_run_at_once_and_count_within_the_visible_ones(tmp_path):
    meet = "touch gpu$CUDA_VISIBLE_DEVICES; until [ -e gpu5 -a -e gpu7 ]; do sleep 0.01; done; exit {n}"
    words = ["sweep", "-p", "n=0,1", "-o", "out", "--gpus", "0,2", "--time-limit", "1m", "sh", "-c", meet]
    result = warptally(tmp_path, *words, env={"CUDA_VISIBLE_DEVICES": "5,6,7"})
    assert sorted(path.name for path in tmp_path.glob("gpu*")) == ["gpu5", "gpu7"]
    assert "timed out" not in result.stdout


def test_a_terminal_gets_a_progress_bar(tmp_path):
    screen, terminal = pty.openpty()
    warptally(tmp_path, *arguments("1,2"), stderr=terminal)
    assert "[###############...............] 1/2" in os.read(screen, 4096).decode()


@pytest.mark.parametrize(
    ("values", "flags", "part"),
    [("1,2", [], "parameter values"), ("1", ["-k", "copy"], "collection options")],
)
def test_a_folder_with_a_different_sweep_is_refused_until_forced(tmp_path, values, flags, part):
    sweep(tmp_path, "1")
    (tmp_path / "out/notes.txt").write_text("mine")
    refused = sweep(tmp_path, values, *flags)
    assert (refused.returncode, calls(tmp_path)) == (2, ["1"])
    assert part in refused.stderr
    assert list(efficiencies(sweep(tmp_path, values, *flags, "--force"))) == values.split(",")
    assert (tmp_path / "out/notes.txt").read_text() == "mine"


def test_a_folder_with_other_records_is_refused(tmp_path):
    warptally(tmp_path, "run", "-o", "out/mine.jsonl", *STAND_IN, "1")
    result = sweep(tmp_path, "1", "--force")
    assert result.returncode == 2
    assert "mine.jsonl" in result.stderr


def test_a_sweep_of_a_newer_format_is_refused(tmp_path):
    sweep(tmp_path, "1")
    plan = tmp_path / "out/sweep.ndjson"
    plan.write_text(plan.read_text().replace('"sweep_format":1', '"sweep_format":2'))
    for result in (sweep(tmp_path, "1"), warptally(tmp_path, "report", "out")):
        assert result.returncode == 2
        assert "format 2" in result.stderr


def test_values_reach_arguments_and_variables_with_no_shell_between(tmp_path):
    value = "$(touch hacked); 'a b' {n}"
    script = 'printf "%s\\n" "$1" "$v" "${N}" "$2"'
    words = ["-p", f"v={value}", "-p", "n=3", "-e", "v", "-e", "N=x{n}", "-o", "out"]
    warptally(tmp_path, "sweep", *words, "sh", "-c", script, "sh", "{v}", '{"n":{n}} {{n}} {}')
    log = (tmp_path / "out/point-0001/repeat-1/output.log").read_text()
    assert log.splitlines() == [value, value, "x3", '{"n":3} {n} {}']
    assert os.listdir(tmp_path) == ["out"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("1..3,8", "1 2 3 8"),
        ("-1..1", "-1 0 1"),
        ("0..10:4", "0 4 8"),
        ("08..10", "08 09 10"),
        ("a, ../b,0.5", "a ../b 0.5"),
        (f"{2**62}..{2**63 - 1}:x2", f"{2**62}"),
    ],
)
def test_values_and_ranges_expand(tmp_path, values, expected):
    assert dry_run(tmp_path, "-p", f"n={values}", "{n}") == [[value] for value in expected.split()]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("true", "nothing to sweep"),
        ("-p n=1", "no program"),
        ("-p n true", "NAME=VALUES"),
        ("-p n=1,,2 echo {n}", "empty value"),
        ("-p n=1..3,2 echo {n}", "2 twice"),
        ("-p n=8..1 echo {n}", "does not rise"),
        ("-p n=0..8:x2 echo {n}", "does not rise"),
        ("-p n=0.5..2 echo {n}", "whole numbers"),
        ("-p n=1..99999999999 echo {n}", "100000"),
        ("-p n=1..999 -p m=1..999 echo {n} {m}", "100000"),
        ("-p n=1 -p n=2 echo {n}", "given twice"),
        ("-p stride=1 echo {strde}", "Did you mean stride"),
        ("-p n=1 echo", "nothing uses the parameter n"),
        ("-p n=1 ./absent {n}", "cannot start"),
        ("-p n=1 --label n=2 echo {n}", "both a label and a parameter"),
        ("-p n=1 -e WARPTALLY_SAMPLE={n} echo", "share their options"),
        ("-p n=1 --repeats 0 echo {n}", "--repeats"),
        ("-p n=1 --shard 3/2 echo {n}", "--shard"),
        ("-p n=1 --shard 0/2 --force echo {n}", "other shards"),
        ("-p n=1 --time-limit soon echo {n}", "--time-limit"),
        ("-p n=1 --gpus first echo {n}", "--gpus"),
        ("-p n=1 -m gld_eficiency echo {n}", "gld_efficiency"),
        ("--csv absent.csv echo {n}", "cannot read absent.csv"),
        ("--csv /dev/zero echo {n}", "limit"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, words, cause):
    result = warptally(tmp_path, "sweep", "-o", "out", *words.split())
    assert result.returncode == 2
    assert cause in result.stderr
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    "text",
    [
        'n,mode\n1024,fast\n4096,"a,""b"""\n',
        '\ufeffn,mode\r\n1024,fast\r\n4096,"a,""b"""',
        'n,mode\r1024,fast\r4096,"a,""b"""\r',
        'sep=;\nn;mode\n1024;fast\n4096;"a,""b"""\n',
        'Mode\tN\nfast\t1024\na,"b"\t4096\n',
        '"Runs for\nn, by mode",,\n,,\n\n n , mode ,\n\n1024\u00a0, "fast",\n,,\n4096,"a,""b""",\n,,\n',
        ',n,mode,note\n0,1024,fast\n# next\n1,4096,"a,""b""","two\nlines"\n',
    ],
)
def test_a_parameter_file_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "points.csv").write_bytes(text.encode())
    assert dry_run(tmp_path, "--csv", "points.csv", "{n}", "{mode}") == [["1024", "fast"], ["4096", 'a,"b"']]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"size,mode\n1,a\n", "no header row"),
        (b"n\n#DIV/0!\n", "'#DIV/0!'"),
        ("n\n１２\n".encode(), "'１２'"),
        (b"n,mode\n", "points.csv:1: no rows"),
        (b"n,n\n1,2\n", "two columns"),
        (b"n,mode\n1,a\n\n,b\n", "points.csv:4: n is empty"),
        (b"n\n1,5\n", "points.csv:2: this row has 2 values"),
        (b'n,mode\n1,"a\n2,b\n', "points.csv:2: a quote"),
        (b"n\n1\n1\n", "repeats line 2"),
        (b"n;mode\n0,5;a\n", "'0,5'"),
        (b"n;mode\n1.024;a\n", "'1.024'"),
        (b'n,mode\n"1,024",a\n', "'1,024'"),
        (b"n\n1.05E+06\n", "'1.05E+06'"),
        ("n\n1\n".encode("utf-16"), "UTF-8"),
        ("n\nµ\n".encode("cp1252"), "UTF-8"),
        (b"n\nbytes\n1024\n-1\n", "points.csv:2: n is 'bytes' here"),
    ],
)
def test_a_doubtful_parameter_file_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "points.csv").write_bytes(content)
    result = warptally(tmp_path, "sweep", "--dry-run", "--csv", "points.csv", "{n}")
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


def test_rows_as_typed_are_crossed_with_parameters(tmp_path):
    (tmp_path / "points.csv").write_text('block\n"32,8"\n64\n')
    commands = dry_run(tmp_path, "--csv", "points.csv", "--as-typed", "-p", "n=1,2", "{block}", "{n}")
    assert commands == [["32,8", "1"], ["32,8", "2"], ["64", "1"], ["64", "2"]]
