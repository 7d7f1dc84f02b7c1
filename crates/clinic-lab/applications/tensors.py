"""Runs tinygrad's operations through OpenCL, and prints a digest of each result.

tinygrad builds each kernel, takes its binary, and launches from that.
"""

import hashlib

import numpy as np
from tinygrad import Device, Tensor


def main() -> None:
    if Device.DEFAULT != "CL":
        raise SystemExit("tinygrad does not use OpenCL; set DEV=CL")
    random = np.random.default_rng(1)
    matrix = Tensor(random.random((33, 48), dtype=np.float32))
    picture = Tensor(random.random((1, 3, 20, 20), dtype=np.float32))
    weights = Tensor(random.random((4, 3, 3, 3), dtype=np.float32))
    results = {
        "convolution": picture.conv2d(weights, padding=1).relu().max_pool2d(),
        "product": matrix @ matrix.T,
        "softmax": matrix.softmax(),
        "sum": (matrix * 2 + 1).sum(),
    }
    for name, result in results.items():
        print(name, hashlib.sha256(result.numpy().tobytes()).hexdigest())


main()
