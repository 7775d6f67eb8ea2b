"""What the real CUPTI says that the one pass of other chips holds. Its host API needs no GPU."""

import re

from support import cupti_release
from support.processes import warptally

CHIPS = ("TU104", "GA100", "GA102", "AD102", "GB202", "GB100", "GB20B")
CHIPS_AND_RELEASES = [
    (chip, release) for chip in CHIPS for release in ("12.8", "13.2") if (chip, release) != ("GB20B", "12.8")
]


def plan(folder, chip, release, **env):
    """The metrics of `bounds` that fit the one pass, and the counters that the set reads on that chip."""
    library = cupti_release.library(release)
    result = warptally(
        folder, "metrics", "bounds", "--chip", chip, "--cupti-library", library, env={"COLUMNS": "4000"} | env
    )
    assert result.returncode == 0, result.stderr
    asked, fitting, counters = (
        set(re.search(rf"^  {label} +(.*)", result.stdout, re.M)[1].split(", "))
        for label in ("metrics", "one pass", "reads")
    )
    return asked & fitting, counters
