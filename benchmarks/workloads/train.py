"""`train.py WARM_UP TIMED [bfloat16]` trains the transformer and prints its timed steps as JSON.

TIMED is a number of steps, or of seconds, as in 60s."""

import ctypes
import json
import os
import sys
import time

import torch
import torch._dynamo  # torch.optim would import it later, at a cost of seconds
from transformer import training_step

BATCH = 24


def settle() -> int:
    """Waits for the kernels and, under warptally, for their records. Returns the size of the record file."""
    torch.cuda.synchronize()
    if "BENCHMARK_LIBRARY" not in os.environ:
        return 0
    if ctypes.CDLL(os.environ["BENCHMARK_LIBRARY"], os.RTLD_NOLOAD).warptally_flush() != 0:
        sys.exit("warptally_flush() failed")
    return os.path.getsize("records.jsonl")


def main(warm_up: int, timed: str, bfloat16: bool) -> None:
    # Several processes make their imports side by side. Each goes on when its stdin is closed.
    print("imported", flush=True)
    sys.stdin.read()

    step = training_step(BATCH, bfloat16)
    for _ in range(warm_up):
        step()
    if warm_up:
        settle()
    torch.cuda.synchronize()

    start = time.perf_counter()
    steps = 0
    while (time.perf_counter() - start if timed.endswith("s") else steps) < int(timed.removesuffix("s")):
        step()
        steps += 1
    record_bytes = settle()
    print(json.dumps({"seconds": time.perf_counter() - start, "steps": steps, "record_bytes": record_bytes}))


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2], "bfloat16" in sys.argv[3:])
