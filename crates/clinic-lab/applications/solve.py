"""Solves a triangular system with the system's CLBlast, which builds many large kernels for that."""

import ctypes
from ctypes import c_float, c_size_t, c_void_p

import numpy as np
import pyopencl as cl
from pyopencl import array

SIDE = 100
ROW_MAJOR, LEFT, LOWER, NO_TRANSPOSE, NON_UNIT = 101, 141, 122, 111, 131


def main() -> None:
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    random = np.random.default_rng(1)
    left, right = random.random((2, SIDE, SIDE), dtype=np.float32)
    left = np.tril(left) + SIDE * np.eye(SIDE, dtype=np.float32)
    a, b = array.to_device(queue, left), array.to_device(queue, right)
    side, start = c_size_t(SIDE), c_size_t(0)
    status = ctypes.CDLL("libclblast.so.1").CLBlastStrsm(
        *(ROW_MAJOR, LEFT, LOWER, NO_TRANSPOSE, NON_UNIT, side, side, c_float(1)),
        *(c_void_p(a.data.int_ptr), start, side),
        *(c_void_p(b.data.int_ptr), start, side),
        ctypes.byref(c_void_p(queue.int_ptr)),
        None,
    )
    solution = b.get()
    if status != 0 or not np.allclose(left @ solution, right, atol=1e-4):
        raise SystemExit(f"Strsm gave a wrong solution, and the status {status}")
    print("Strsm is right")


main()
