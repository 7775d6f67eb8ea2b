"""A JAX program. Its numbers are small and whole, so the order of its sums does not matter."""

import os

import jax
import numpy
import scenario

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


def jitted():
    function = jax.jit(lambda a: (jax.numpy.maximum(a.T * 2 - 3, 0) + a).sum(axis=0))
    matrix = jax.device_put((numpy.arange(512 * 512, dtype="float32") % 7).reshape(512, 512))
    return jax.default_backend(), [float(numpy.asarray(function(matrix)).sum()) for _ in range(3)]


if __name__ == "__main__":
    scenario.main(globals())
