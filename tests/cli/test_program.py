"""The rules on the program, on timelines that are written here and on those that an H200 recorded."""

import csv
import io
from pathlib import Path

import pytest
from support.record_files import device, names, rows, shape_totals, source, timing, warptally, write

MS = 1_000_000
ADD = "void at::native::vectorized_elementwise_kernel<4, add>(int)"
COPY = "void at::native::elementwise_kernel<128, at::native::direct_copy_kernel_cuda>(int)"
CAST = "void at::native::vectorized_elementwise_kernel<8, at::native::bfloat16_copy_kernel_cuda>(int)"
SGEMM = "ampere_sgemm_128x64_nn"
GPU = device() | {"compute_capability": "9.0", "sm_count": 132}


class Program:
    """A process's records. Each kernel has 100 launches, and times are in milliseconds."""

    def __init__(self):
        self.records, self.entries, self.first = [GPU], [], []

    def launches(self, demangled, line, ms, op="", follows=False, early=False, **sums):
        name = demangled.split("<")[0].split("::")[-1].split("(")[0]
        mangled = f"_ZN2at6native{len(name)}{name}E{len(self.records)}" if "at::" in demangled else name
        key, times = {"mangled": mangled}, {"launches": 100} | timing(100, ms * MS // 100)
        site = len(self.records)
        self.records += [
            {"type": "kernel"} | names(name, demangled, mangled) | times,
            shape_totals(name, 1000, 100, 100, ms * MS // 100) | key,
            {"type": "site", "id": site, "file": "t.py", "line": line, "function": "f", "op": op}
            | key
            | times,
        ]
        entry = {"activity": "launch", "site": site, "calls": 100} | ({"after": site} if follows else {})
        sums = {"busy": ms, "awaited": ms} | sums
        (self.first if early else self.entries).append(entry | {f"{k}_ns": v * MS for k, v in sums.items()})
        return self

    def calls(self, activity, line, calls=100, op="", size=0, early=False, **sums):
        entry = {
            "activity": activity,
            "file": "t.py",
            "line": line,
            "function": "f",
            "op": op,
            "calls": calls,
        }
        entry |= {"bytes": size * calls} | {f"{k}_ns": v * MS for k, v in sums.items()}
        (self.first if early else self.entries).append(entry)
        return self

    def write(self, path, host_ms=0, **run):
        line = {"type": "timeline", "device": 0, "host_work_ns": host_ms * MS}
        parts = [
            line | {"settled": False, "entries": self.first, "host_work_ns": 0},
            line | {"settled": True, "entries": self.entries},
        ]
        end = {"type": "end", "launches": 1, "dropped": 0, "wall_ns": 1000 * MS}
        return write(
            path, *self.records, source("t.py", 9, "opt.step()"), *parts, end=end, explained=True, **run
        )


@pytest.fixture
def found(tmp_path):
    def findings(program, **more):
        listed = rows(program.write(tmp_path / "run.jsonl", **more), "--by", "finding")
        return [(row["cause"], row["site_line"], round(row["saving_ns"] / MS)) for row in listed]

    return findings


def busy():
    return Program().launches("work(float*)", 1, 500)


def test_products_on_several_lines_are_one_finding_at_the_largest(found):
    program = Program().launches(SGEMM, 3, 100, "aten::mm").launches(SGEMM + "2", 4, 300, "aten::mm")
    assert found(program) == [("unused_tensor_cores", 4, 320)]


def test_a_faster_gpu_saves_no_more_than_the_host_waited(found):
    assert found(Program().launches(SGEMM, 3, 400), host_ms=350) == [("unused_tensor_cores", 3, 50)]
    assert found(Program().launches(SGEMM, 3, 400, awaited=0)) == []


def test_a_users_kernel_is_not_judged_by_its_name(found):
    assert found(Program().launches("my_sgemm(float*)", 3, 400)) == []


def test_only_element_wise_kernels_that_follow_one_another_are_unfused(found):
    assert found(busy().launches(ADD, 3, 100, "aten::add", follows=True)) == [("unfused", 3, 85)]
    assert found(busy().launches(ADD, 3, 100, "aten::add")) == []


def test_an_optimiser_saves_the_hosts_time_and_gets_its_own_cure(tmp_path):
    program = busy().launches(ADD, 9, 10, "aten::add_", follows=True, awaited=0, behind=90)
    (row,) = rows(program.write(tmp_path / "run.jsonl"), "--by", "finding")
    assert (row["saving_ns"], row["cure"]) == (90 * MS, "Pass fused=True to the optimiser.")


@pytest.mark.parametrize(
    ("kernel", "op", "cause"),
    [
        (COPY, "aten::repeat_interleave", "needless_copy"),
        (COPY, "aten::matmul", "layout_conversion"),
        (CAST, "aten::to", "needless_copy"),
        (CAST, "aten::linear", None),
        ("void nchwToNhwcKernel<float>(int)", "aten::conv2d", "layout_conversion"),
    ],
)
def test_a_copy_is_judged_by_who_asked_for_it(found, kernel, op, cause):
    assert found(busy().launches(kernel, 3, 100, op)) == ([(cause, 3, 100)] if cause else [])


def test_waits_and_allocations_count_only_in_loops(found):
    program = busy().calls("wait", 2, idle=50).calls("wait", 3, calls=2, idle=300)
    assert found(program.calls("allocation", 4, idle=70)) == [("host_sync", 2, 50)]
    assert found(program.calls("free", 4, idle=30))[0] == ("repeated_allocation", 4, 100)


def test_a_pageable_copy_saves_what_pinning_would_and_takes_the_waits_of_its_line(found):
    program = busy().calls("pageable_copy", 2, size=10_000_000, busy=140, idle=10).calls("wait", 2, idle=5)
    assert found(program) == [("pageable_copy", 2, 115)]
    assert found(busy().calls("pageable_copy", 2, size=10_000_000)) == []


def test_a_host_that_launches_too_slowly_is_told_from_one_that_computes(tmp_path):
    program = Program().launches("tiny(float*)", 1, 100, awaited=0, idle=300).calls("own_code", 2, idle=900)
    listed = rows(program.write(tmp_path / "run.jsonl"), "--by", "finding")
    assert [(row["cause"], row["saving_ns"] / MS, "graph" in row["cure"]) for row in listed] == [
        ("host_bound", 300, True),
        ("host_bound", 100, False),
    ]


def test_start_up_is_set_apart_unless_the_gpu_was_busy_in_it(tmp_path, found):
    def program(idle):
        return busy().launches(SGEMM, 3, 600, early=True).calls("first_launch", 0, idle=idle, early=True)

    assert found(program(100)) == [("unused_tensor_cores", 3, 480)]
    answer = warptally("report", program(2000).write(tmp_path / "run.jsonl")).stdout
    assert answer.startswith("GPU busy 100% of 500 ms, after 2.60 s of start-up.\n")
    assert answer.index("work") < answer.index(SGEMM) < answer.index("It ran only during start-up.")


def test_ranks_that_run_together_save_their_mean_and_a_slow_one_is_named(tmp_path):
    for rank, ms in enumerate([200, 200, 500, 210]):
        program = Program().launches("work(float*)", 1, ms).launches("ncclKernel(int)", 2, 600 - ms)
        program.calls("wait", 3, idle=40).write(tmp_path / f"{rank}.jsonl", rank=rank, pid=rank, started_ns=5)
    slow, waits = rows(tmp_path, "--by", "finding")
    assert (slow["cause"], slow["kernel"], slow["saving_ns"]) == ("slow_rank", "work", 300 * MS)
    assert "on rank 2" in slow["evidence"]
    assert (waits["cause"], waits["saving_ns"]) == ("host_sync", 40 * MS)


def test_a_compiled_kernel_is_named_by_its_operators_and_line(tmp_path):
    program = Program().launches("triton_poi_fused_add_mul_tanh_3", 7, 100)
    assert (
        "compiled add_mul_tanh at t.py:7" in warptally("report", program.write(tmp_path / "r.jsonl")).stdout
    )


def test_the_list_has_the_same_rows_in_every_format(tmp_path):
    path = (
        busy().calls("wait", 2, idle=50, op="aten::item").launches(COPY, 3, 100).write(tmp_path / "r.jsonl")
    )
    listed = rows(path, "--by", "finding")
    assert [(row["cause"], row["kernel"], row["file"], row["site_file"]) for row in listed] == [
        ("needless_copy", None, None, "t.py"),
        ("host_sync", None, None, "t.py"),
    ]
    table = csv.DictReader(
        io.StringIO(warptally("report", path, "--by", "finding", "--format", "csv").stdout)
    )
    assert [row["evidence"] for row in table] == [row["evidence"] for row in listed]
    for form, columns in ("markdown", 140), ("table", 140), ("table", 50):
        text = " ".join(
            warptally("report", path, "--by", "finding", "--format", form, columns=columns).stdout.split()
        )
        assert text.index("t.py:3") < text.index("t.py:2") < text.index("100 times in .item()")
    assert "Drop the other words" in warptally("report", path, "--by", "finding,rank", status=2).stderr


def test_a_recorded_training_step_has_each_fault_at_its_line():
    listed = rows(Path(__file__).parent / "pairs" / "h200-training.jsonl.gz", "--by", "finding")
    assert all(row["source"].endswith(row["cause"]) for row in listed)
    assert len(listed) == 6


def test_a_convolution_of_one_channel_is_promised_nothing_from_tensor_cores(found):
    """TF32 was allowed in the recorded run, and the step got slower with the channels padded."""
    (row,) = rows(Path(__file__).parent / "pairs" / "h100-convolution.jsonl.gz")
    assert not row["findings"] and row["estimated_saving_ns"] is None
    forward = "implicit_convolve_sgemm<float, float, 1024>(int)"
    assert found(Program().launches(forward, 3, 400, "aten::conv2d")) == []


def test_a_copy_in_a_jax_program_gets_its_cure_in_jaxs_words(tmp_path):
    program = Program().launches("loop_add_fusion", 3, 500).calls("device_copy", 4, busy=100, awaited=100)
    (row,) = rows(program.write(tmp_path / "run.jsonl"), "--by", "finding")
    assert row["cause"] == "needless_copy" and "jax.jit" in row["cure"]
