"""The HTML report, in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest
from support.record_files import device, measured, totals, warptally, write

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")

FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
FLAGS += " --disable-component-update --disable-sync --window-size=1400,1000 --dump-dom"
USER = """
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((found) => found.textContent);
const listed = () => texts("#rows td.name");
const sortBy = (title) => all("th button").find((button) => button.textContent === title).click();
const fire = (id, type, properties) => Object.assign(byId(id), properties).dispatchEvent(new Event(type));
const painted = (id, colour) => {
  const pixels = byId(id).getContext("2d").getImageData(0, 0, byId(id).width, byId(id).height).data;
  return new Uint32Array(pixels.buffer).includes(colour);
};
const seen = {errors};
"""


def visit(folder, steps):
    """Opens the folder's report, takes the steps, and returns what they put into `seen`."""
    page = warptally("report", folder, "--format", "html").stdout
    listener = "<script>const errors = []; onerror = (message) => errors.push(message);</script>"
    script = f"<script>{USER}{steps}</script><script>document.title = JSON.stringify(seen)</script>"
    (folder / "page.html").write_text(page.replace("<body>", "<body>" + listener, 1) + script)
    command = [
        CHROMIUM,
        *FLAGS.split(),
        f"--user-data-dir={folder / 'profile'}",
        (folder / "page.html").as_uri(),
    ]
    sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
    dom = subprocess.run(command + sandbox, capture_output=True, text=True, check=True, timeout=300).stdout
    seen = json.loads(html.unescape(re.search("<title>(.*?)</title>", dom)[1]))
    assert seen.pop("errors") == []
    return seen


def test_6000_kernels_sort_search_and_scroll_with_few_elements(tmp_path):
    launches = [measured(f"k{i}", 50, moved=64 * (i + 1)) for i in range(6000)]
    write(tmp_path / "run.jsonl", *launches, totals("k77", 2, 1, 5000))
    seen = visit(
        tmp_path,
        """
        seen.first = listed()[0];
        seen.few = all("body *").length < 2000;
        fire("scroller", "scroll", {scrollTop: 1e9});
        seen.last = listed().at(-1);
        sortBy("Time");
        seen.slowest = listed()[0];
        const point = scatter.points.find(({entry}) => entry.name === "k77");
        byId("scatter").onclick({offsetX: point.x, offsetY: point.y});
        seen.clicked = texts("#details h2");
        fire("search", "input", {value: "K123("});
        seen.found = [listed(), byId("count").textContent, scatter.points.length];
        """,
    )
    assert seen == {
        "first": "k5999",
        "few": True,
        "last": "k0",
        "slowest": "k77",
        "clicked": ["k77"],
        "found": [["k123"], "1 of 6,000 rows", 1],
    }


def test_sweep_curves_pipelines_and_lines_show_users_text_as_text(tmp_path):
    markup = "</script><img src=x onerror=errors.push(1)><!--"
    source = tmp_path / "k.cu"
    source.write_text(markup)
    line = {
        "file": str(source),
        "line": 1,
        "op": "load",
        "requested_bytes": 400,
        "sectors": 100,
        "pattern": "scattered",
    }
    for stride in (1, 2, 4):
        launch = measured(markup, 100 / stride, demangled=markup, lines=[line])
        launch["counters"]["xu"] = 90
        pipeline = device(("pipe_xu_utilization", "percent", "Rare: sines", "xu"))
        write(
            tmp_path / f"{stride}.jsonl", pipeline, launch, labels={"stride": str(stride)}, command=[markup]
        )
    seen = visit(
        tmp_path,
        """
        seen.outside = all("img, [src], [href]").length;
        seen.texts = ["td.name", "#command", "#lines code", "#sweep-legend li"].map((part) => texts(part)[0]);
        fire("sweep-y", "change", {value: "Load efficiency"});
        seen.curve = [byId("sweep-metric").ariaLabel, painted("sweep-metric", 0xffe0743b)];
        seen.pipelines = texts(".pipeline");
        seen.footnotes = byId("footnotes").textContent.includes("efficiency,gputime");
        """,
    )
    assert seen == {
        "outside": 0,
        "texts": [markup] * 4,
        "curve": ["Load efficiency against stride", True],
        "pipelines": ["XU90.0%Rare: sines"],
        "footnotes": True,
    }


def test_a_run_without_kernels_is_an_empty_page(tmp_path):
    write(tmp_path / "run.jsonl", end=None)
    seen = visit(
        tmp_path, 'seen.count = texts("#count"); seen.cut = texts("#messages")[0].includes("cut short");'
    )
    assert seen == {"count": ["0 rows"], "cut": True}
