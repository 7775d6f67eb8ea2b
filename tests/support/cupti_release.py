"""The real CUPTI releases that `scripts/setup` installs, where it can reach conda-forge."""

import shlex

import pytest

from support import SOURCE


def folder(release, part):
    path = SOURCE / "build" / "deps" / f"cupti-{release}" / "targets" / "x86_64-linux" / part
    if not path.exists():
        pytest.skip(f"needs CUPTI {release}, which scripts/setup installs with micromamba")
    return path


def library(release):
    return folder(release, "lib") / f"libcupti.so.{release.split('.')[0]}"


def option(release):
    """What chooses the release, as it is typed. "installed" is the machine's own, which needs no option."""
    return "" if release == "installed" else shlex.join(["--cupti-library", str(library(release))])
