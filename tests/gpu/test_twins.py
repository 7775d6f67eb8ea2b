"""Kernels that share a symbol and differ in their code: see programs/twin_dense.cu."""

import pytest
from gpu.harness.runs import json_of, needs, profile, scenarios, script


def rows_of(kernel, *results):
    files = [file for result in results for file in result.files]
    rows = json_of("report", *files)
    return sorted((row["gld_efficiency"], row["launches"]) for row in rows if row["kernel"] == kernel)


@pytest.mark.parametrize("loading", ["LAZY", "EAGER"])
def test_two_static_kernels_of_one_name_give_two_right_rows(engine, loading):
    program = scenarios("launches", "twins=dds")
    result = profile(f"twins-{loading}", program, engine=engine, env={"CUDA_MODULE_LOADING": loading})
    assert rows_of("update", result) == [(12.5, 10), (100, 20)]


def test_a_kernel_has_one_code_in_every_process_and_under_both_engines():
    results = [
        profile(f"twins-{order}", scenarios("launches", f"twins={order}"), engine=engine)
        for order, engine in [("ds", "counters"), ("sd", "counters"), ("s", "instrument")]
    ]
    assert rows_of("update", *results) == [(12.5, 30), (100, 20)]


@needs("cupy")
class TestCupyTwins:
    def test_two_forms_of_a_kernel_give_two_right_rows(self, engine):
        result = profile("cupy-twins", script("with_cupy.py", "two_forms"), engine=engine)
        assert rows_of("NAME", result) == [(pytest.approx(100 * 2 / 9), 3), (100, 3)]
