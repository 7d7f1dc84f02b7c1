"""The two filters, and the checks of their arguments."""

import functools
import math
import operator
import warnings
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _axes, _samples
from ._library import Denoising, Filter, Format, settle
from ._samples import Samples

Sample = TypeVar("Sample", bound=np.uint8 | np.uint16 | np.floating[Any])

# A filter holds device memory for several frames, so few are kept, and no large one.
_kept_filter = functools.lru_cache(maxsize=8)(Filter)
MOST_PIXELS_KEPT = 1 << 24
# The largest multiples of white that the filters can compute. The denoiser squares them.
DENOISE_HEADROOM, EDGES_HEADROOM = 1e18, 1e37


def denoise(
    image: NDArray[Sample],
    strength: float | Literal["auto"] = 1.2,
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
            Masked samples are unchanged and do not spread, and the result has the mask.
        strength: KNLMeansCL's `h`. Start from 0.7 times the noise's standard deviation,
            on a scale where white is 255. `auto` measures the noise and chooses.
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

    Warns:
        UserWarning: The strength does next to nothing, or is far too high for the data.
    """
    values = _samples.checked(image, "image")
    names = _axes.resolve(values.shape, axes)
    guide = values if reference is None else _samples.checked(reference, "reference")
    if (guide.shape, guide.dtype.name) != (values.shape, values.dtype.name):
        raise ValueError(
            f"reference is {guide.dtype} of shape {guide.shape}, "
            f"but image is {values.dtype} of shape {values.shape}"
        )
    if not isinstance(channels, str):
        raise TypeError(f"channels must be a string, not {channels!r}")
    is_auto = isinstance(strength, str) and strength == "auto"
    white = _white(values, white)
    inputs = [Samples(image, "image", names, white, DENOISE_HEADROOM)]
    if reference is not None:
        inputs.append(Samples(reference, "reference", names, white, DENOISE_HEADROOM))
    is_plain = all(it.is_plain for it in inputs)
    arrays = [it.plain() if is_plain else it.floats() for it in inputs]
    planes, guides = arrays[0], arrays[-1]
    denoising = Denoising(
        min(_integer("d", d), len(planes) - 1),
        _integer("a", a),
        _integer("s", s),
        1.0 if is_auto else _number("strength", strength, 'a number or "auto"'),
        channels.encode(),
        _integer("wmode", wmode),
        _number("wref", wref),
        reference is not None,
    )
    denoiser = _denoiser(planes, guides, white, denoising, is_auto, device)
    # The planes that are not filtered stay as they are.
    result = values.astype(planes.dtype if is_plain else values.dtype, order="K")
    if is_plain:
        denoiser.apply(planes, guides, _axes.planar(result, names))
    else:
        filtered = planes.copy(order="K")
        denoiser.apply(planes, guides, filtered)
        is_changed = np.isfinite(planes) & (filtered != planes)
        filtered = _fitted(inputs[0].with_offsets(filtered), values, white)
        np.copyto(_axes.planar(result, names), filtered, where=is_changed)
    inputs[0].restore_extremes(_axes.planar(result, names))
    result = result.astype(values.dtype, copy=False)
    return _masked_like(image, result, np.ma.getmask(image))


def edges(
    image: NDArray[Sample],
    *,
    white: float | None = None,
    axes: str | None = None,
    device: str | int | None = None,
) -> NDArray[Sample]:
    """The magnitude of the 3x3 Sobel gradient, of gray or of RGB's luma.

    The result has no axis for channels. Integers are rounded, and saturate at `white`.
    Of a masked array, the result masks each pixel that is or touches a masked one.
    The arguments and the errors are those of `denoise`.
    """
    values = _samples.checked(image, "image")
    names, white = _axes.resolve(values.shape, axes), _white(values, white)
    samples = Samples(image, "image", names, white, EDGES_HEADROOM)
    planes = samples.plain() if samples.is_plain else samples.floats()
    shape = [size for name, size in zip(names, values.shape) if name != "c"]
    result = np.empty(shape, planes.dtype)
    gray = _axes.planar(result, names.replace("c", ""))
    _filter(_format(planes, white), None, device).apply(planes, planes, gray)
    if samples.is_plain:
        return _masked_like(image, result.astype(values.dtype, copy=False), False)
    # The gradient at a pixel does not read that pixel.
    colors = planes[:, : 3 if planes.shape[1] >= 3 else 1]
    gray[np.isnan(colors).any(axis=1, keepdims=True)] = np.nan
    return _masked_like(image, _fitted(result, values, white), np.isnan(result))


def _denoiser(
    planes: NDArray[Any],
    guides: NDArray[Any],
    white: float,
    denoising: Denoising,
    is_auto: bool,
    device: str | int | None,
) -> Filter:
    """Chooses the strength, or warns if the given one does not suit the data."""
    form, warning = _format(planes, white), ""
    if is_auto:
        strength, warning = settle(form, denoising, planes, guides, is_auto=True)
        denoising = denoising._replace(strength=strength)
    denoiser = _filter(form, denoising, device)
    # Measuring takes longer than filtering on a GPU, so a loop over frames does it once.
    if not is_auto and (magnitude := _magnitude(planes)) not in denoiser.judged:
        denoiser.judged.add(magnitude)
        _, warning = settle(form, denoising, planes, guides, is_auto=False)
    if warning:
        warnings.warn(warning, stacklevel=3)
    return denoiser


def _magnitude(planes: NDArray[Any]) -> int:
    """The binary exponent of the largest sample, at a glance."""
    seen = _samples.glance(planes)
    return math.frexp(np.abs(seen[np.isfinite(seen)]).max(initial=0))[1]


def _format(planes: NDArray[Any], white: float) -> Format:
    _, channels, height, width = planes.shape
    is_float = planes.dtype.kind == "f"
    return Format(width, height, channels >= 3, is_float, planes.itemsize, white)


def _filter(
    form: Format, denoising: Denoising | None, device: str | int | None
) -> Filter:
    make = _kept_filter if form.width * form.height <= MOST_PIXELS_KEPT else Filter
    return make(form, denoising, None if device is None else str(device).encode())


def _fitted(floats: NDArray[Any], like: NDArray[Any], white: float) -> NDArray[Any]:
    """In the type of `like`. Integers are rounded and saturated, and are 0 for NaN."""
    if like.dtype.kind == "u":
        floats = np.rint(np.nan_to_num(floats)).clip(0, white)
    return floats.astype(like.dtype, copy=False)


def _masked_like(image: NDArray[Any], result: NDArray[Any], mask: Any) -> NDArray[Any]:
    """`result` with a copy of `mask`, if `image` is a masked array."""
    if not isinstance(image, np.ma.MaskedArray):
        return result
    masked: NDArray[Any] = np.ma.MaskedArray(
        result, np.copy(mask), fill_value=image.fill_value
    )
    return masked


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


def _integer(name: str, value: int) -> int:
    try:
        integer = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    # ctypes would drop the high bits without a word.
    if integer.bit_length() > 63:
        raise ValueError(f"{name} is out of range: {integer}")
    return integer


def _number(name: str, value: Any, expected: str = "a number") -> float:
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be {expected}, not {value!r}")
    return float(value)
