"""The two filters, and the checks of their arguments."""

import functools
import operator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _axes
from ._library import Denoising, Filter, Format

Sample = TypeVar("Sample", bound=np.uint8 | np.uint16 | np.floating[Any])

# A filter holds device memory for several frames, so few are kept, and no large one.
_kept_filter = functools.lru_cache(maxsize=8)(Filter)
MOST_PIXELS_KEPT = 1 << 24


def denoise(
    image: NDArray[Sample],
    strength: float = 1.2,
    *,
    d: int = 1,
    a: int = 2,
    s: int = 4,
    wmode: int = 0,
    wref: float = 1.0,
    channels: str = "auto",
    reference: NDArray[Sample] | None = None,
    white: float | None = None,
    axes: str | None = None,
    device: str | int | None = None,
) -> NDArray[Sample]:
    """Removes noise by non-local means, with KNLMeansCL's definition and defaults.

    Args:
        image: A picture or a clip. A second or a fourth channel is alpha, and is copied.
        strength: KNLMeansCL's `h`. Start from 0.7 times the noise's standard deviation,
            on a scale where white is 255.
        d: The frames to search on each side.
        a: How far to search in x and y.
        s: How far a patch reaches from its pixel.
        wmode: The weight function, from 0 to 3.
        wref: A pixel's own weight, over that of its best neighbour.
        channels: With `auto` or `rgb`, three channels are RGB. With `y`, `uv`, `y+uv` or
            `yuv` they are YUV, of which those are filtered.
        reference: An array like `image`, on which distances are measured.
        white: The value of white: by default the type's largest, or 1 for floats.
        axes: A letter for each axis: `t` for frames, `c` for channels, `y` and `x`. By
            default `yx`, `yxc`, `tyx` or `tyxc`, as the shape suggests.
        device: An index, part of a name, `gpu` or `cpu`. By default the best GPU, else a
            CPU.

    Raises:
        TypeError, ValueError: An argument is wrong.
        Error: There is no device, or it failed.
    """
    values = _samples(image, "image")
    names, dtype = _axes.resolve(values.shape, axes), values.dtype
    guide = values if reference is None else _samples(reference, "reference")
    if (guide.shape, guide.dtype.name) != (values.shape, dtype.name):
        raise ValueError(
            f"reference is {guide.dtype} of shape {guide.shape}, "
            f"but image is {dtype} of shape {values.shape}"
        )
    if not isinstance(channels, str):
        raise TypeError(f"channels must be a string, not {channels!r}")
    white = _white(values, white)
    values = _native(values, white, "image")
    guide = values if reference is None else _native(guide, white, "reference")
    planes = _axes.planar(values, names)
    denoising = Denoising(
        min(_integer("d", d), len(planes) - 1),
        _integer("a", a),
        _integer("s", s),
        _number("strength", strength),
        channels.encode(),
        _integer("wmode", wmode),
        _number("wref", wref),
        reference is not None,
    )
    denoiser = _filter(planes, white, denoising, device)
    # The planes that are not filtered stay as they are.
    result = values.copy(order="K")
    denoiser.apply(planes, _axes.planar(guide, names), _axes.planar(result, names))
    return result.astype(dtype, copy=False)


def edges(
    image: NDArray[Sample],
    *,
    white: float | None = None,
    axes: str | None = None,
    device: str | int | None = None,
) -> NDArray[Sample]:
    """The magnitude of the 3x3 Sobel gradient, of gray or of RGB's luma.

    The result has no axis for channels. Integers are rounded, and saturate at `white`.
    The arguments and the errors are those of `denoise`.
    """
    values = _samples(image, "image")
    names, dtype = _axes.resolve(values.shape, axes), values.dtype
    white = _white(values, white)
    values = _native(values, white, "image")
    planes = _axes.planar(values, names)
    shape = [size for name, size in zip(names, values.shape) if name != "c"]
    result = np.empty(shape, values.dtype)
    gray = _axes.planar(result, names.replace("c", ""))
    _filter(planes, white, None, device).apply(planes, planes, gray)
    return result.astype(dtype, copy=False)


def _filter(
    planes: NDArray[Any],
    white: float,
    denoising: Denoising | None,
    device: str | int | None,
) -> Filter:
    _, channels, height, width = planes.shape
    is_float = planes.dtype.kind == "f"
    form = Format(width, height, channels >= 3, is_float, planes.itemsize, white)
    make = _kept_filter if width * height <= MOST_PIXELS_KEPT else Filter
    return make(form, denoising, None if device is None else str(device).encode())


def _samples(given: NDArray[Any], name: str) -> NDArray[Any]:
    array = np.asarray(given)
    if array.dtype.name not in ("uint8", "uint16", "float16", "float32", "float64"):
        raise TypeError(
            f"{name} must be of uint8, uint16, float16, float32 or float64, "
            f"not {array.dtype}"
        )
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}")
    return array


def _white(array: NDArray[Any], white: float | None) -> float:
    is_float = array.dtype.kind == "f"
    if white is None:
        return 1.0 if is_float else float(np.iinfo(array.dtype).max)
    value = _number("white", white)
    if is_float:
        # The kernels compute in single precision.
        if not 1e-37 <= value <= 1e38:
            raise ValueError(f"white must be from 1e-37 to 1e38, not {white}")
    elif not (value.is_integer() and 1 <= value <= np.iinfo(array.dtype).max):
        raise ValueError(f"white must be a {array.dtype} above 0, not {white}")
    return value


def _native(array: NDArray[Any], white: float, name: str) -> NDArray[Any]:
    """The array in the host's byte order, with integers no wider than white needs."""
    if array.dtype.kind == "f":
        return array.astype(array.dtype.newbyteorder("="), copy=False)
    if white < np.iinfo(array.dtype).max and (largest := array.max()) > white:
        raise ValueError(f"{name} holds {largest}, but white is {white:.0f}")
    return array.astype(np.min_scalar_type(int(white)), copy=False)


def _integer(name: str, value: int) -> int:
    try:
        integer = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    # ctypes would drop the high bits without a word.
    if integer.bit_length() > 63:
        raise ValueError(f"{name} is out of range: {integer}")
    return integer


def _number(name: str, value: float) -> float:
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)
