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

KERNEL = np.arange(25, dtype=np.float32).reshape(5, 5) / 300
PERSPECTIVE = np.array([[1, 0.2, 3], [0.1, 1, 2], [0.001, 0, 1]])


def patch(image: cv2.UMat, side: int) -> cv2.UMat:
    return cv2.UMat(image, (3, 3 + side), (5, 5 + side))


# These take one 8-bit channel.
ANALYSES: dict[str, Operation] = {
    # If its work-groups divide the width, the last column varies from run to run.
    "canny": lambda image: cv2.Canny(cv2.resize(image, (97, 61)), 200, 500),
    "clahe": lambda image: cv2.createCLAHE().apply(image),
    "colours": lambda image: cv2.cvtColor(
        cv2.cvtColor(image, cv2.COLOR_GRAY2BGR), cv2.COLOR_BGR2Lab
    ),
    "corners": lambda image: cv2.cornerHarris(image, 3, 3, 0.04),
    "denoise": lambda image: cv2.fastNlMeansDenoising(image),
    "equalize": lambda image: cv2.equalizeHist(image),
    "filter": lambda image: cv2.filter2D(image, -1, KERNEL),
    "flow": lambda image: cv2.calcOpticalFlowFarneback(
        image, cv2.flip(image, 0), None, 0.5, 2, 9, 2, 5, 1.1, 0
    ),
    "fourier": lambda image: cv2.dft(cv2.multiply(image, 1, dtype=cv2.CV_32F)),
    "integral": lambda image: cv2.integral(image),
    "match": lambda image: cv2.matchTemplate(image, patch(image, 8), cv2.TM_SQDIFF),
    "normalize": lambda image: cv2.normalize(image, None, 9, 99, cv2.NORM_MINMAX),
    "perspective": lambda image: cv2.warpPerspective(image, PERSPECTIVE, (99, 77)),
    "reduce": lambda image: cv2.reduce(image, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S),
    "statistics": lambda image: cv2.meanStdDev(patch(image, 61))[1],
    "upward": lambda image: cv2.pyrUp(patch(image, 33)),
}


def main() -> None:
    if not cv2.ocl.useOpenCL():
        raise SystemExit("OpenCV does not use OpenCL")
    random = np.random.default_rng(1)
    for dtype, channels in [(np.uint8, 1), (np.uint8, 3), (np.float32, 1)]:
        pixels = (random.random((96, 128, channels)) * 255).astype(dtype)
        is_grey = dtype == np.uint8 and channels == 1
        for name, operation in (OPERATIONS | (ANALYSES if is_grey else {})).items():
            result = operation(cv2.UMat(pixels)).get()
            print(name, pixels.dtype, channels, hashlib.sha256(result).hexdigest())


main()
