"""`script.py NAME...` runs the script's functions of those names. What they print is their result."""

import ctypes
import sys

NOT_INITIALIZED = 3


def main(functions):
    status = ctypes.CDLL("libcuda.so.1").cuDeviceGetCount(ctypes.byref(ctypes.c_int()))
    assert status == NOT_INITIALIZED, "an import started CUDA, outside this script's turn on the GPU"
    # The harness closes stdin once it is this script's turn on the GPU.
    print("imported", flush=True)
    sys.stdin.read()
    for name in sys.argv[1:]:
        print(name, functions[name](), flush=True)
