"""The record file, whatever the program does to its locale, its names, its descriptors and its disk."""

import subprocess

import pytest
from support.fake_gpu import escaped

COMMA_LOCALE = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'


def test_a_decimal_comma_locale_leaves_the_numbers_valid(host):
    (host.root / "source").write_text(COMMA_LOCALE)
    # It warns of the categories that are left out, and writes the locale all the same.
    subprocess.run(["localedef", "-c", "-i", host.root / "source", host.root / "comma"], capture_output=True)
    run = host.run(
        "locale comma; launch a grid=5000 load=128/32",
        env={"LOCPATH": host.root},
        define="half=0.5*gld_efficiency",
        metrics="gld_efficiency,half",
    )
    assert run.stdout.startswith("0,5")
    assert run.launches[0]["metrics"] == {"gld_efficiency": 12.5, "half": 6.25}


def test_a_huge_name_is_kept_whole_and_can_be_matched(host):
    name = "x" * 100_000 + "y"
    run = host.run(f"launch {name}; launch other", kernel="regex:(x+x+)+y")
    assert run.column("mangled") == [name]


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        (b'"},\\ \n\t\x1b[2J\x7f', '"},\\ \n\t\x1b[2J\x7f'),
        ("größe 😀\u2028".encode(), "größe 😀\u2028"),
        (b"a\xffb\xc3", "a\ufffdb\ufffd"),
    ],
    ids=["escapes", "unicode", "broken"],
)
def test_text_in_ranges_and_names_stays_text(host, raw, text):
    run = host.run(f"push {escaped(raw)}; launch {escaped(raw)}; pop")
    assert (run.launches[0]["nvtx"], run.launches[0]["mangled"]) == ([text], text)


def test_a_name_cannot_drive_the_terminal_through_a_message(host):
    run = host.run("launch nccl%1b[2J")
    assert "nccl" in run.messages[0]
    assert "\x1b" not in run.stderr


@pytest.mark.parametrize(
    ("output", "cause"), [("/dev/full", "No space"), ("/dev/null/a.jsonl", "Not a directory")]
)
def test_a_full_disk_or_an_unwritable_path_is_one_message(host, output, cause):
    run = host.run("launch a; sync; launch b; sync", output=output)
    (message,) = run.messages
    assert output in message
    assert cause in message


def test_a_disk_that_fills_midway_leaves_whole_lines_and_one_message(host):
    run = host.run("limit_file_size 5000; launch a; sync; launch b times=50 step=1")
    assert run.measured[0]["kernel"] == "a"
    assert run.records.of("end") == []
    assert len(run.messages) == 1


def test_a_descriptor_that_became_the_programs_is_never_written(host):
    run = host.run("launch a; sync; take_descriptors own.txt; launch b")
    assert (host.folder / "own.txt").read_bytes() == b""
    assert run.column("kernel") == ["a", "b"]


def test_a_stderr_that_became_the_programs_file_is_never_written(host):
    run = host.run("launch a; sync; take_descriptors own.txt first=2; launch nccl")
    assert (host.folder / "own.txt").read_bytes() == b""
    assert run.records.notices == ["communication"]


def test_a_closed_descriptor_loses_nothing(host):
    assert host.run("launch a; sync; close_descriptors; launch b").column("kernel") == ["a", "b"]


@pytest.mark.parametrize(
    "script", ["launch a; sync; chdir ..; close_descriptors", "chdir ..; launch a"], ids=["after", "before"]
)
def test_a_change_of_directory_does_not_move_the_file(host, script):
    assert host.run(f"{script}; launch b", output="out/here.jsonl").column("kernel") == ["a", "b"]


def test_the_output_pattern_is_expanded(host):
    run = host.run("launch a", output="%q{JOB}/r%r.%p.jsonl", env={"JOB": "night", "SLURM_PROCID": 2})
    assert list(run.files) == [f"night/r2.{run.records[0]['pid']}.jsonl"]


def test_with_the_log_off_a_notice_is_only_in_the_file(host):
    run = host.run("launch nccl", log_level="off")
    assert (run.stderr, run.records.notices) == ("", ["communication"])
