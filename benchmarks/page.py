"""Times how long Chromium takes to show the page of a run with many kernels. Needs no GPU.

python3 benchmarks/page.py build/release/bin/warptally
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from reader import records
from spread import spread

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support.browser import CHROMIUM, Browser


def load(browser: Browser, page: Path, kernels: int) -> tuple[float, float]:
    """Seconds until the page is drawn, by the clock and in its thread's CPU time."""
    browser.open("about:blank")
    browser.call("Performance.enable", timeDomain="threadTicks")
    browser.open(page.as_uri())
    shown, ms = browser.run("[entries.length, performance.now()]")
    spent = {metric["name"]: metric["value"] for metric in browser.call("Performance.getMetrics")["metrics"]}
    browser.call("Performance.disable")
    if shown != kernels:
        sys.exit(f"the page shows {shown} of {kernels} kernels")
    return ms / 1000, spent["TaskDuration"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warptally")
    parser.add_argument("--kernels", type=int, default=6000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    if not CHROMIUM:
        sys.exit("needs Chromium")

    with tempfile.TemporaryDirectory() as folder, Browser(Path(folder, "browser")) as browser:
        browser.resize(1280)
        file, page = Path(folder, "records.jsonl"), Path(folder, "page.html")
        with file.open("wb") as out:
            out.writelines(records(30 * options.kernels, options.kernels))
        for name, arguments in (("report", [file]), ("diff", [file, file])):
            subprocess.run([options.warptally, name, *arguments, "-o", page], check=True)
            wall, cpu = zip(
                *(load(browser, page, options.kernels) for _ in range(options.repeats)), strict=True
            )
            print(f"{name:<6} {page.stat().st_size / 1e6:5.1f} MB  wall {spread(wall)}  CPU {spread(cpu)}")


if __name__ == "__main__":
    main()
