"""Every notice, reason and check is explained where users look for it."""

import json
import re

from support import SOURCE
from support.processes import warptally


def codes_with(wording):
    """The reasons that have a footnote, or a notice."""
    table = (SOURCE / "core/support/reasons.inc").read_text()
    text = r'((?:\s*"(?:[^"\\]|\\.)*")+)'
    rows = re.findall(rf"^REASON\((\w+),{text},{text}\)", table, re.MULTILINE)
    assert len(rows) == table.count("\nREASON(")
    return {row[0] for row in rows if row[{"footnote": 1, "notice": 2}[wording]].strip() != '""'}


def rows_under(page, heading):
    section = (SOURCE / "docs" / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return set(re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|(.*?)\|", section, re.MULTILINE))))


def test_troubleshooting_lists_every_notice_and_no_other():
    assert rows_under("troubleshooting.md", "Notices") == codes_with("notice")


def test_troubleshooting_lists_every_check_of_doctor(tmp_path):
    result = warptally(tmp_path, "doctor", "--json", env={"CUDA_VISIBLE_DEVICES": ""})
    names = {check["name"] for check in json.loads(result.stdout)["checks"]}
    assert rows_under("troubleshooting.md", "`warptally doctor`") == names


def test_a_report_can_explain_every_reason_of_the_records():
    reports_own = rows_under("reports.md", "Reasons")
    assert codes_with("footnote") == rows_under("records.md", "Reasons") | reports_own
