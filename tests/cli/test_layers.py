import subprocess
import sys

import pytest
from support import SOURCE


@pytest.mark.parametrize(
    ("file", "header", "allowed"),
    [
        ("cli/run.cpp", '"report/table.h"', True),
        ("cli/doctor.cpp", '"collectors/cupti/api.h"', True),
        ("collectors/cupti/api.h", "<cupti.h>", True),
        ("cli/run.cpp", '"collectors/cupti/api.h"', False),
        ("libinject/entry.cpp", '"report/table.h"', False),
        ("core/metrics/plan.h", '"collectors/engine.h"', False),
        ("core/text.cpp", '"../cli/command.h"', False),
        ("report/table.cpp", "<cuda.h>", False),
    ],
)
def test_an_include_against_the_direction_of_dependencies_is_named(tmp_path, file, header, allowed):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f"#include <string>\n#include {header}\n")
    command = [sys.executable, SOURCE / "scripts/check_layers.py", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr.partition(" ")[0]) == ((0, "") if allowed else (1, f"{file}:2:"))
