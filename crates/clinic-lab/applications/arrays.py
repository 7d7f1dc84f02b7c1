"""Runs pyopencl's array operations, and prints a digest of each result."""

import hashlib

import numpy as np
import pyopencl as cl
from pyopencl import algorithm, array, clmath, clrandom


def main() -> None:
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    random = np.random.default_rng(1)
    floats = array.to_device(queue, random.random(10_000, dtype=np.float32))
    integers = array.to_device(queue, random.integers(0, 999, 10_000, dtype=np.int32))
    sort = algorithm.RadixSort(context, "int *keys", "keys[i]", ["keys"])
    generator = clrandom.PhiloxGenerator(context, seed=1)
    results = {
        "arithmetic": 2 * floats + floats / 3,
        "complex": floats.astype(np.complex64) * (1 + 2j),
        "dot": array.dot(floats, floats),
        "maximum": array.max(integers),
        "random": generator.normal(queue, 10_000, np.float32),
        "scan": array.cumsum(integers),
        "sine": clmath.sin(floats),
        "sort": sort(integers, key_bits=10)[0][0],
    }
    for name, result in results.items():
        print(name, hashlib.sha256(result.get().tobytes()).hexdigest())


main()
