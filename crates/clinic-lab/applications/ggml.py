"""Builds one of llama.cpp's OpenCL files and, given a check's name, compares a kernel with NumPy.

usage: ggml.py FILE OPTIONS [CHECK]

Each check launches its kernel in the shape that llama.cpp uses for Intel's devices.
"""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Shape = tuple[int, ...]
# What the kernel wrote, and what NumPy computes.
Results = tuple[Array, Array]

RANDOM = np.random.default_rng(1)
ZERO = np.uint64(0)


def floats(*shape: int, dtype: Any = np.float32) -> Array:
    return RANDOM.uniform(-1, 1, shape).astype(dtype)


def ints(*values: int) -> list[Any]:
    return list(np.array(values, np.int32))


def sizes(*values: int) -> list[Any]:
    return list(np.array(values, np.uint64))


class Program:
    def __init__(self, device: cl.Device, source: str, options: str) -> None:
        self.context = cl.Context([device])
        self.queue = cl.CommandQueue(self.context)
        self.program = cl.Program(self.context, source).build(options)

    def buffer(self, array: Array) -> cl.Buffer:
        return cl.Buffer(self.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array)

    def launch(self, name: str, groups: Shape, group: Shape, *arguments: Any) -> None:
        """An array becomes a buffer, and is read back."""
        arrays = {id(it): it for it in arguments if isinstance(it, np.ndarray)}
        buffers = {key: self.buffer(array) for key, array in arrays.items()}
        items = tuple(count * size for count, size in zip(groups, group, strict=True))
        passed = [buffers.get(id(it), it) for it in arguments]
        cl.Kernel(self.program, name)(self.queue, items, group, *passed)
        for key, array in arrays.items():
            cl.enqueue_copy(self.queue, array, buffers[key])


def half_addition(program: Program) -> Results:
    a, b, out = (
        floats(8, 64),
        floats(64, dtype=np.float16),
        np.zeros((8, 64), np.float16),
    )
    arguments = [a, ZERO, b, ZERO, out, ZERO, *ints(16, 1, 0)]
    program.launch("kernel_add_row_f16", (2,), (64,), *arguments)
    return out.view(np.uint16), (a.astype(np.float16) + b).view(np.uint16)


def softmax(program: Program) -> Results:
    x, out = floats(3, 100), np.zeros((3, 100), np.float32)
    arguments = [x, ZERO] * 3 + [out, ZERO, *ints(100), *sizes(400, 0, 0), *ints(1, 1)]
    arguments += [
        *sizes(0, 0, 0, 400, 0, 0),
        *np.array([2, 0, 1, 1], np.float32),
        *ints(1),
    ]
    program.launch("kernel_soft_max", (3,), (32,), *arguments)
    return out, np.exp(2 * x) / np.exp(2 * x).sum(1, keepdims=True)


def normalisation(program: Program) -> Results:
    x, out = floats(3, 1024), np.zeros((3, 1024), np.float32)
    arguments = [
        x,
        ZERO,
        out,
        ZERO,
        *ints(1024, 3, 1, 1),
        *sizes(4096, 0, 0),
        np.float32(1e-5),
    ]
    program.launch("kernel_rms_norm", (3,), (64,), *arguments, cl.LocalMemory(8))
    return out, x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-5)


def scan(program: Program) -> Results:
    x, out = floats(2, 128), np.zeros((2, 128), np.float32)
    arguments = [
        x,
        ZERO,
        floats(2),
        out,
        ZERO,
        *ints(128, 2, 1, 1),
        *sizes(4, 512, 0, 0),
    ]
    program.launch("kernel_cumsum_blk", (2,), (128,), *arguments, *ints(1, 2, 1))
    return out, x.cumsum(1)


def sort(program: Program) -> Results:
    x, out = floats(2, 50), np.zeros((2, 50), np.int32)
    arguments = [x, ZERO, out, ZERO, *ints(50, 64, 0), cl.LocalMemory(256)]
    program.launch("kernel_argsort_f32_i32", (1, 2), (64, 1), *arguments)
    return out, x.argsort(1)


def half_matrix_by_vectors(program: Program) -> Results:
    a, b, out = (
        floats(5, 256, dtype=np.float16),
        floats(3, 256),
        np.zeros((3, 5), np.float32),
    )
    arguments = [a, ZERO, b, ZERO, out, ZERO, *ints(256, 5, 1), *sizes(2, 512, 0, 0)]
    arguments += [*ints(256, 3, 1), *sizes(4, 1024, 0, 0), *ints(5, 3, 1, 1)]
    program.launch("kernel_mul_mat_f16_f32", (5,), (32,), *arguments)
    return out, b @ a.astype(np.float32).T


def four_bit_matrix_by_vector(program: Program) -> Results:
    a = np.zeros((8, 16), [("scale", np.float16), ("pairs", np.uint8, 16)])
    a["scale"], a["pairs"] = floats(8, 16), RANDOM.integers(0, 256, (8, 16, 16))
    x, out = floats(512), np.zeros(8, np.float32)
    arguments = [a, ZERO, x, ZERO, out, ZERO, *ints(512, 8, 1, 512, 1, 8, 1, 1, 1)]
    program.launch("kernel_mul_mat_q4_0_f32", (2,), (16,), *arguments)
    weights = np.concatenate([a["pairs"] & 15, a["pairs"] >> 4], 2) - 8.0
    return out, (weights * a["scale"][..., None]).reshape(8, 512) @ x


def eight_bit_matrix_by_vector(program: Program) -> Results:
    a = np.zeros((16, 8), [("scale", np.float16), ("weights", np.int8, 32)])
    a["scale"], a["weights"] = floats(16, 8), RANDOM.integers(-128, 128, (16, 8, 32))
    x, out = floats(256), np.zeros(16, np.float32)
    arguments = [
        a,
        ZERO,
        x,
        ZERO,
        out,
        ZERO,
        *ints(256, 16),
        *sizes(272, 0, 0),
        *ints(1),
    ]
    arguments += [*sizes(1024, 0, 0), *ints(16, 1, 1, 1)]
    program.launch("kernel_mul_mv_q8_0_f32", (2, 1), (16, 2), *arguments)
    return out, (a["weights"] * a["scale"][..., None].astype(float)).reshape(
        16, 256
    ) @ x


def tiled_matrix_product(program: Program) -> Results:
    a, b, out = (
        floats(64, 32, dtype=np.float16),
        floats(64, 32),
        np.zeros((64, 64), np.float32),
    )
    arguments = [
        a,
        ZERO,
        b,
        ZERO,
        out,
        ZERO,
        *ints(32, 64, 1, 64, 1, 32, 32, 64, 0, 0, 0, 1, 1),
    ]
    program.launch("kernel_mul_mm_f16_f32_l4_lm", (1,), (128,), *arguments)
    return out, b @ a.astype(np.float32).T


def integer_matrix_product(program: Program) -> Results:
    a, b = (RANDOM.integers(-128, 128, (rows, 64), np.int8) for rows in (64, 5))
    a_scales, b_scales = floats(2, 64, dtype=np.float16), floats(5, 2, dtype=np.float16)
    out = np.zeros((5, 64), np.float32)
    arguments = [
        a.view(np.uint32).T.copy(),
        a_scales,
        b,
        b_scales,
        out,
        ZERO,
        *ints(64, 5, 64),
    ]
    program.launch("kernel_gemm_noshuffle_q8_0_q8_1_dp4a", (1,), (64,), *arguments)
    scaled_a = a * a_scales.T.repeat(32, 1).astype(float)
    return out, (b * b_scales.repeat(32, 1).astype(float)) @ scaled_a.T


def image_transposition(program: Program) -> Results:
    x, out = floats(8, 16), np.zeros((16, 8), np.float16)
    buffers = [program.buffer(x), program.buffer(out)]
    images = [
        cl.create_image(
            program.context,
            0,
            cl.ImageFormat(cl.channel_order.RGBA, kind),
            (32,),
            buffer=buffer,
        )
        for kind, buffer in zip(
            (cl.channel_type.FLOAT, cl.channel_type.HALF_FLOAT), buffers
        )
    ]
    program.launch("kernel_transpose_32_16", (4, 2), (1, 1), *images, *ints(2, 4, 2))
    cl.enqueue_copy(program.queue, out, buffers[1])
    return out.view(np.uint16), x.T.astype(np.float16).view(np.uint16)


CHECKS: list[Callable[[Program], Results]] = [
    half_addition,
    softmax,
    normalisation,
    scan,
    sort,
    half_matrix_by_vectors,
    four_bit_matrix_by_vector,
    eight_bit_matrix_by_vector,
    tiled_matrix_product,
    integer_matrix_product,
    image_transposition,
]


def main(path: str, options: str, check: str = "") -> None:
    warnings.simplefilter("ignore", cl.CompilerWarning)
    device = cl.get_platforms()[0].get_devices()[0]
    program = Program(device, Path(path).read_text(), options)
    if check:
        found, expected = {it.__name__: it for it in CHECKS}[check](program)
        # Sums of floats are made in another order. Integers, and the bits of halves, are exact.
        tolerance = 1e-5 * np.abs(expected).max() if found.dtype == np.float32 else 0
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


if __name__ == "__main__":
    main(*sys.argv[1:])
