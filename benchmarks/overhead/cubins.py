"""Thousands of distinct kernels, compiled before any clock starts."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rows import KERNELS_EACH, MODULES

HEADER = ".version 7.0\n.target sm_75\n.address_size 64\n"
KERNEL = """
.visible .entry kernel_{number}(.param .u64 source, .param .u64 target) {{
  .reg .b32 i, value;
  .reg .b64 from, to;
  mov.u32 i, %tid.x;
  ld.param.u64 from, [source];
  ld.param.u64 to, [target];
  mad.wide.u32 from, i, 4, from;
  mad.wide.u32 to, i, 4, to;
  ld.global.b32 value, [from];
  add.u32 value, value, {number};
  st.global.b32 [to], value;
  ret;
}}
"""


def compile_distinct_kernels(folder: Path, architecture: str) -> None:
    def compile_module(module: int) -> None:
        numbers = range(module * KERNELS_EACH, (module + 1) * KERNELS_EACH)
        source = folder / f"{module}.ptx"
        source.write_text(HEADER + "".join(KERNEL.format(number=number) for number in numbers))
        cubin = source.with_suffix(".cubin")
        subprocess.run(["nvcc", "-cubin", f"-arch={architecture}", source, "-o", cubin], check=True)

    folder.mkdir()
    with ThreadPoolExecutor() as pool:
        list(pool.map(compile_module, range(MODULES)))
