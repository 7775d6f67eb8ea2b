"""--lines on CUDA C++, NVRTC and Triton. A line is known by the words in its comment."""

import re

import pytest
from gpu.harness.device import Turn
from gpu.harness.runs import needs, profile, scenarios, script
from gpu.harness.tags import launches_of
from support import SOURCE

PLANTED = SOURCE / "tests" / "gpu" / "programs" / "planted.cu"
WARPS = 512


def place_of(file, comment):
    lines = file.read_text().splitlines()
    (number,) = [n for n, line in enumerate(lines, 1) if line.endswith((f"// {comment}", f"# {comment}"))]
    return f"{file.name}:{number}"


def by_place(result, kernel):
    """The kernel's entries, the most wasteful first."""
    (launch,) = launches_of(result.records, kernel)
    entries = sorted(launch["lines"], key=lambda entry: entry["requested_bytes"] - 32 * entry["sectors"])
    return {f"{entry['file'].rpartition('/')[2]}:{entry['line']}": entry for entry in entries}


def first_place_shown(result):
    return re.search(r"\w+\.(cu|py):\d+", result.stderr)[0]


def profile_lines(name, command, options=""):
    return profile(name, command, f"--lines {options}", turn=Turn.SHARED)


@pytest.fixture(scope="module")
def planted():
    return profile_lines("lines", scenarios("metrics", "planted"))


@pytest.fixture(scope="module")
def compiled():
    return profile_lines("lines-nvrtc", script("with_cupy.py", "raw_kernels"), "-k line_info")


class TestCuda:
    def test_the_planted_line_comes_first(self, planted):
        assert planted.records[0]["engine"] == "instrument"
        assert first_place_shown(planted) == place_of(PLANTED, "planted")

    def test_each_line_has_its_own_traffic(self, planted):
        entries = by_place(planted, "one_bad_line")
        fields = ("op", "requests", "requested_bytes", "sectors", "pattern")
        assert {place: [entry[field] for field in fields] for place, entry in entries.items()} == {
            place_of(PLANTED, "planted"): ["load", 4 * WARPS, 4 * 128 * WARPS, 4 * 32 * WARPS, "strided"],
            place_of(PLANTED, "coalesced load"): ["load", WARPS, 128 * WARPS, 4 * WARPS, "coalesced"],
            place_of(PLANTED, "coalesced store"): ["store", WARPS, 128 * WARPS, 4 * WARPS, "coalesced"],
        }

    def test_inlined_code_is_put_on_the_users_line(self, planted):
        entries = by_place(planted, "through_helpers")
        assert {place: (entry["op"], entry["stride_bytes"]) for place, entry in entries.items()} == {
            place_of(PLANTED, "inlined"): ("load", 16),
            place_of(PLANTED, "atomic"): ("atomic", 8),
        }

    @pytest.mark.parametrize("cause", ["misaligned", "broadcast", "scattered", "few_lanes"])
    def test_the_cause_is_named(self, planted, cause):
        assert by_place(planted, "each_cause")[place_of(PLANTED, cause)]["pattern"] == cause


@needs("cupy")
class TestNvrtc:
    def test_the_planted_line_comes_first(self, compiled):
        assert list(by_place(compiled, "with_line_info"))[0] == "gather.cu:103"

    def test_without_line_information_there_are_offsets_and_the_flag_to_add(self, compiled):
        (launch,) = launches_of(compiled.records, "without_line_info")
        places = {(entry["file"], entry["line"], entry["function"]) for entry in launch["lines"]}
        assert places == {(None, None, "without_line_info")}
        assert len({entry["offset"] for entry in launch["lines"]}) == 3
        assert "-lineinfo" in compiled.stderr


@needs("torch", "triton")
class TestTriton:
    def test_the_planted_line_comes_first(self):
        command = script("with_pytorch.py", "triton_kernel")
        result = profile_lines("lines-triton", command, "-k gather_and_add")
        planted = place_of(command[1], "planted")
        assert first_place_shown(result) == planted
        assert by_place(result, "gather_and_add")[planted]["stride_bytes"] == 32
