"""`server.py [BATCH]` serves requests under a CUDA graph for as long as its stdin is open.

Each line that it reads makes it print, as JSON, what happened since the last. With BATCH, it serves that
many requests for each line, and is idle between them."""

import json
import os
import select
import sys
import time
from pathlib import Path

import torch


def resident_kb() -> int:
    return int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0])


def main(batch: int | None) -> None:
    print("imported", flush=True)
    os.read(0, 1)
    torch.manual_seed(0)
    weights = torch.randn(4096, 4096, device="cuda", dtype=torch.float16)
    torch.relu(weights @ weights)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        hidden = torch.relu(weights @ weights).t().contiguous()

    def request() -> int:
        graph.replay()
        return int((hidden > 1).sum().item())

    expected = request()
    delays: list[float] = []
    wrong = 0
    while True:
        start = time.perf_counter()
        wrong += request() != expected
        delays.append(time.perf_counter() - start)
        if not (len(delays) == batch if batch else select.select([sys.stdin], [], [], 0)[0]):
            continue
        if not batch and not os.read(0, 1):
            return
        times = {"mean_s": sum(delays) / len(delays), "worst_s": max(delays)}
        memory = {"host_kb": resident_kb(), "device_free": torch.cuda.mem_get_info()[0]}
        print(json.dumps({"wrong": wrong} | times | memory), flush=True)
        delays.clear()
        if batch and not os.read(0, 1):
            return


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else None)
