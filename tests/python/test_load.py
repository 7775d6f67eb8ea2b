"""Answers from record files, with no GPU and no fake of one."""

import html
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from support import SOURCE, WARPTALLY

RECORDED = SOURCE / "tests" / "cli" / "stored" / "0.1.0" / "gpu.jsonl"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture
def loaded(python):
    """Runs one line of source, with the recorded example as `p`."""

    def run(line, **more):
        source = f"import json, warptally\np = warptally.load({str(RECORDED)!r})\n{line}"
        return python(source, LD_LIBRARY_PATH="", **more).stdout.removesuffix("ended\n")

    return run


def report(*options):
    return subprocess.check_output([WARPTALLY, "report", RECORDED, *options], text=True, env={})


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ("", []),
        ("by='shape'", ["--by", "shape"]),
        ("['kernel', 'rank']", ["--by", "kernel,rank"]),
        ("sort='time', reverse=True, top=1, time=False", ["--sort", "time", "--reverse", "--top", "1"]),
        ("kernel='tiled', kernel_name_base='mangled'", ["-k", "tiled", "--kernel-name-base", "mangled"]),
    ],
)
def test_rows_are_those_of_the_command(loaded, arguments, options):
    rows = json.loads(loaded(f"print(json.dumps(p.rows({arguments})))"))
    assert rows and rows == json.loads(report("--format", "json", *options))


def test_printing_gives_the_table_of_the_command(loaded):
    assert loaded("print(p)") == loaded("print(repr(p))") == report()
    expected = report("--by", "shape", "--top", "1").replace("warptally report --top 0", "table(top=0)")
    assert loaded("print(p.table('shape', top=1))") == expected


def test_a_data_frame_has_the_rows(loaded):
    line = "print(p.to_pandas().set_index('kernel')['gst_efficiency'].to_json())"
    assert json.loads(loaded(line, python=sys.executable)) == {
        "transpose_naive": 12.5,
        "transpose_tiled": 100,
    }


def test_a_data_frame_leaves_out_the_details_unless_asked(loaded):
    pairs = SOURCE / "tests" / "cli" / "pairs" / "h100-one-run.jsonl.gz"
    frames = "[list(q.to_pandas(all_columns=each)) for each in (False, True)]"
    line = f"q = warptally.load({str(pairs)!r}); print(json.dumps({frames}))"
    main, every = json.loads(loaded(line, python=sys.executable))
    assert (
        {"kernel", "mean_ns", "verdict", "floor_ns", "finding_cause", "gld_efficiency"}
        < set(main)
        < set(every)
    )
    assert len(main) < 40 and "l1_busy_ns" not in main


def test_saving_goes_by_the_name(loaded, python):
    loaded("p.save('a.jsonl'); p.save('a.csv'); p.save('a.txt', format='markdown')")
    assert (python.folder / "a.jsonl").read_bytes() == RECORDED.read_bytes()
    assert (python.folder / "a.csv").read_text() == report("--format", "csv")
    assert (python.folder / "a.txt").read_text() == report("--format", "markdown")


def test_saving_replaces_other_records_only_by_force(python):
    python(f"""
        import pathlib, warptally
        p, other = warptally.load({str(RECORDED)!r}), pathlib.Path("other.jsonl")
        other.write_text("another run")
        with raises(warptally.Error, "force=True"):
            p.save(other)
        assert other.read_text() == "another run"
        p.save(other, force=True)
        p.save(other)
        assert warptally.load(other).rows() == p.rows()
    """)


def test_a_folder_is_still_found_after_a_change_of_directory(python):
    python(f"""
        import shutil, warptally
        os.mkdir("-results")
        shutil.copy({str(RECORDED)!r}, "-results")
        p = warptally.load("-results")
        os.chdir("/")
        assert launches(p) == {{"transpose_naive": 10, "transpose_tiled": 10}}
        with raises(warptally.Error, "folder"):
            p.save(os.devnull)
    """)


def test_mistakes_are_raised_in_the_words_of_the_command(python):
    python(f"""
        import warptally
        p = warptally.load({str(RECORDED)!r})
        with raises(FileNotFoundError, "absent"):
            warptally.load("absent")
        with raises(warptally.Error, "no record file"):
            warptally.load(".").rows()
        with raises(warptally.Error, "colour"):
            p.rows(by="colour")
        with raises(warptally.Error, "kernal", "Did you mean"):
            p.rows(kernal="x")
        with raises(warptally.OptionError, "top"):
            p.rows(top=object())
    """)


def test_what_the_report_warns_of_is_a_warning_at_the_callers_line(python):
    python(f"""
        import warptally
        with warnings.catch_warnings(record=True) as caught:
            assert warptally.load({str(RECORDED)!r}).rows(kernel="absent") == []
        assert (caught[0].category, caught[0].filename) == (warptally.ProfileWarning, __file__)
        assert "absent" in str(caught[0].message)
    """)


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_in_a_notebook_the_page_works_and_cannot_reach_the_notebook(loaded, tmp_path):
    before, page, after = re.fullmatch(
        r'(.*srcdoc=")([^"]*)(".*)', loaded("print(p._repr_html_())"), re.S
    ).groups()
    listen = "<script>const errors = []; onerror = (message) => errors.push(message);</script>"
    use = """<script>{
        document.querySelector("th button").click();
        let reached = true;
        try { parent.document.title; } catch { reached = false; }
        const shown = document.body.innerText.includes("transpose_naive");
        parent.postMessage({errors, reached, shown}, "*");
    }</script>"""
    page = html.escape(html.unescape(page).replace("<body>", "<body>" + listen, 1) + use)
    notebook = "<script>onmessage = ({data}) => { document.title = JSON.stringify(data); };</script>"
    (tmp_path / "notebook.html").write_text(notebook + before + page + after)
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --dump-dom"
    )
    flags += " --disable-component-update --disable-sync --virtual-time-budget=5000"
    flags += " --disable-features=IsolateSandboxedIframes"  # virtual time covers one process
    flags += " --no-sandbox" if os.geteuid() == 0 else ""
    command = [
        CHROMIUM,
        *flags.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        tmp_path / "notebook.html",
    ]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout
    seen = json.loads(html.unescape(re.search("<title>(.*?)</title>", dom)[1]))
    assert seen == {"errors": [], "reached": False, "shown": True}
