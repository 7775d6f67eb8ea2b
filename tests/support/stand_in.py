"""Stands in for a CUDA program with the library inside it: `stand_in.py STRIDE` writes the records of one
strided copy where the WARPTALLY_ variables say. It adds its arguments to the file that CALLS names.

A STRIDE of `fail`, `crash`, `hang` or `idle` does that instead. HANG_AT names a stride that hangs too."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path


def write_records(stride):
    pattern = os.environ["WARPTALLY_OUTPUT"].replace("%%", "\0")
    pattern = pattern.replace("%p", str(os.getpid())).replace("%h", socket.gethostname())
    path = Path(pattern.replace("\0", "%"))
    labels = dict(line.split("=", 1) for line in os.environ.get("WARPTALLY_LABEL", "").splitlines())
    process = {"schema": 1, "version": "0.1.0", "pid": os.getpid(), "host": "n1", "command": sys.argv}
    names = {"kernel": "copy", "demangled": "copy(float*)", "mangled": "_Z4copyPf"}
    place = {"device": 0, "stream": 7, "grid": [1, 1, 1], "block": [256, 1, 1], "nvtx": []}
    counters = {"gld_requested_bytes": 1024, "gld_sectors": 32 * stride}
    counters |= {"gst_requested_bytes": 1024, "gst_sectors": 32}
    result = {"counters": counters, "metrics": {"gld_efficiency": 100 / stride, "gst_efficiency": 100}}
    records = [
        {"type": "run", "engine": "counters", "labels": labels, **process},
        {
            "type": "launch",
            "id": 0,
            "measured": True,
            "duration_ns": 1000 * stride,
            **names,
            **place,
            **result,
        },
        {"type": "end", "launches": 1, "dropped": 0},
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    with open(os.environ["WARPTALLY_INTERNAL_MANIFEST"], "a") as manifest:
        print(path, file=manifest)


def main(stride):
    if "CALLS" in os.environ:
        with open(os.environ["CALLS"], "a") as calls:
            print(*sys.argv[1:], file=calls)
    if stride != "idle":
        write_records(int(stride) if stride.isdigit() else 1)
    if stride == "fail":
        sys.exit("out of memory")
    if stride == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if stride in ("hang", os.environ.get("HANG_AT")):
        subprocess.run(["sh", "-c", "trap '' TERM; echo $$ > hung.new; mv hung.new hung; exec sleep 600"])


if __name__ == "__main__":
    main(sys.argv[1])
