"""Runs OpenCV's image functions through OpenCL, and prints a digest of each result."""

import hashlib
from collections.abc import Callable

import cv2
import numpy as np

Operation = Callable[[cv2.UMat], cv2.UMat]

OPERATIONS: dict[str, Operation] = {
    "add": lambda image: cv2.add(image, image),
    "bilateral": lambda image: cv2.bilateralFilter(image, 5, 20, 3),
    "blur": lambda image: cv2.GaussianBlur(image, (5, 5), 1.2),
    "box": lambda image: cv2.boxFilter(image, -1, (3, 3)),
    "dilate": lambda image: cv2.dilate(image, cv2.UMat(np.ones((3, 3), np.uint8))),
    "flip": lambda image: cv2.flip(image, 1),
    "laplacian": lambda image: cv2.Laplacian(image, cv2.CV_32F, ksize=5),
    "median": lambda image: cv2.medianBlur(image, 3),
    "pyramid": lambda image: cv2.pyrDown(image),
    "resize": lambda image: cv2.resize(image, (97, 61)),
    "sobel": lambda image: cv2.Sobel(image, cv2.CV_32F, 1, 0),
    "threshold": lambda image: cv2.threshold(image, 100, 255, cv2.THRESH_BINARY)[1],
    "transpose": lambda image: cv2.transpose(image),
    "warp": lambda image: cv2.warpAffine(
        image, np.array([[1, 0.2, 3], [0.1, 1, 2]]), (128, 96)
    ),
}


def main() -> None:
    if not cv2.ocl.useOpenCL():
        raise SystemExit("OpenCV does not use OpenCL")
    random = np.random.default_rng(1)
    for dtype, channels in [(np.uint8, 1), (np.uint8, 3), (np.float32, 1)]:
        pixels = (random.random((96, 128, channels)) * 255).astype(dtype)
        for name, operation in OPERATIONS.items():
            result = operation(cv2.UMat(pixels)).get()
            print(name, pixels.dtype, channels, hashlib.sha256(result).hexdigest())


main()
