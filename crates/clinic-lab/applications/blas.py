"""Calls the system's CLBlast, and prints a digest of each result.

CLBlast keeps its programs' binaries in memory, and loads them for the second context.
"""

import ctypes
import hashlib
from ctypes import c_float, c_size_t, c_void_p

import numpy as np
import pyopencl as cl
from pyopencl import array

SIDE = 37
ROW_MAJOR, NO_TRANSPOSE = 101, 111


def run(clblast: ctypes.CDLL) -> None:
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    random = np.random.default_rng(1)
    a, b, c = (
        array.to_device(queue, random.random(SIDE * SIDE, dtype=np.float32))
        for _ in range(3)
    )

    def operand(values: array.Array, stride: int) -> list[object]:
        return [c_void_p(values.data.int_ptr), c_size_t(0), c_size_t(stride)]

    side, whole, half = c_size_t(SIDE), c_size_t(SIDE * SIDE), c_float(0.5)
    plain: list[object] = [ROW_MAJOR, NO_TRANSPOSE]
    calls = {
        "Saxpy": [whole, half, *operand(a, 1), *operand(c, 1)],
        "Sdot": [whole, *operand(c, 1)[:2], *operand(a, 1), *operand(b, 1)],
        "Sgemv": [*plain, side, side, half, *operand(a, SIDE), *operand(b, 1)]
        + [half, *operand(c, 1)],
        "Sgemm": [*plain, NO_TRANSPOSE, side, side, side, half, *operand(a, SIDE)]
        + [*operand(b, SIDE), half, *operand(c, SIDE)],
    }
    handle = ctypes.byref(c_void_p(queue.int_ptr))
    for name, arguments in calls.items():
        status = getattr(clblast, f"CLBlast{name}")(*arguments, handle, None)
        if status != 0:
            raise SystemExit(f"{name} failed with {status}")
        print(name, hashlib.sha256(c.get().tobytes()).hexdigest())


def main() -> None:
    clblast = ctypes.CDLL("libclblast.so.1")
    for _ in range(2):
        run(clblast)


main()
