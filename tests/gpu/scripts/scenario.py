"""`script.py NAME...` runs the script's functions of those names. What they print is their result."""

import sys


def main(functions):
    # The harness closes stdin once it is this script's turn on the GPU.
    print("imported", flush=True)
    sys.stdin.read()
    for name in sys.argv[1:]:
        print(name, functions[name](), flush=True)
