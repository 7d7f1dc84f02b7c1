"""Non-local means and Sobel edges for NumPy arrays, on any OpenCL device.

Both functions take uint8, uint16, float16, float32 or float64, with any strides, and
return a new array of the same type. They release the GIL, and threads may call them at
once. The first call with a shape and settings builds the kernels; later ones reuse them.
"""

from ._filters import denoise, edges
from ._library import Error

__all__ = ["Error", "denoise", "edges"]
