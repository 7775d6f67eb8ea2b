"""Stands in for a CUDA program that is run several times: run N, from 1, publishes the record files N.*.jsonl
of its folder as the library would, keeps its options in N.options, and exits with the status in N.status."""

import itertools
import json
import os
import sys
from pathlib import Path

PLAYBACK = [sys.executable, "-I", "-S", __file__]


def main():
    run = next(number for number in itertools.count(1) if not Path(f"{number}.options").exists())
    prefix = "WARPTALLY_"
    options = {
        name[len(prefix) :].lower(): text for name, text in os.environ.items() if name.startswith(prefix)
    }
    Path(f"{run}.options").write_text(json.dumps(options))
    for source in sorted(Path().glob(f"{run}.*.jsonl")):
        path = Path(options["output"].replace("%p", source.name.split(".")[1]).replace("%h", "n1"))
        path.write_bytes(source.read_bytes())
        with open(options["internal_manifest"], "a") as manifest:
            print(path, file=manifest)
    status = Path(f"{run}.status")
    sys.exit(int(status.read_text()) if status.exists() else 0)


if __name__ == "__main__":
    main()
