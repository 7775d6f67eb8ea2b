"""How the benchmarks print repeated times."""

import statistics
from collections.abc import Sequence


def spread(seconds: Sequence[float]) -> str:
    return f"{statistics.median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f})"
