"""The sources and records of benchmarks/pairs."""

from pathlib import Path

from support import SOURCE


def is_marked(kernel, file, line):
    """Whether the source says that this line is the kernel's fault."""
    lines = (SOURCE / "benchmarks" / "pairs" / Path(file).name).read_text().splitlines()
    return lines[line - 1].endswith(f"at fault: {kernel}")


def without_other_kernels(records, kernel):
    symbol = next(each["mangled"] for each in records if each.get("kernel") == kernel)
    return [each for each in records if each.get("mangled", symbol) == symbol]
