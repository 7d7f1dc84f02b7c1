"""Checks an array's samples, and brings them into a form that the kernels compute well.

The kernels work in single precision, and leave only NaN and infinity alone. So gaps
become NaN, and doubles that lie close together are moved to around 0.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _axes

DTYPES = ("uint8", "uint16", "float16", "float32", "float64")
# Single precision holds these magnitudes, with room for sums.
SMALLEST, LARGEST = 1e-37, 1e37
# Doubles are moved if their typical spread is less than this share of their median.
LEAST_SPREAD = 2.0**-10
# Rounding in single precision moves a mean of equal samples by less than this share.
ROUNDING = 1e-5
# A glance at an array sees about this many rows and columns, of this many frames.
GLANCE_SIDE, GLANCE_FRAMES = 32, 4


def checked(given: NDArray[Any], name: str) -> NDArray[Any]:
    """`given` as a plain array, without its mask."""
    array = np.asarray(given)
    if array.dtype.name not in DTYPES:
        raise TypeError(
            f"{name} must be of uint8, uint16, float16, float32 or float64, "
            f"not {array.dtype}"
        )
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}")
    return array


def glance(planes: NDArray[Any]) -> NDArray[Any]:
    """A view of a few thousand samples from all over a planar array."""
    frames, _, height, width = planes.shape
    down, across = height // GLANCE_SIDE + 1, width // GLANCE_SIDE + 1
    return planes[:: frames // GLANCE_FRAMES + 1, :, ::down, ::across]


class Samples:
    """An argument's samples, in planar form.

    A gap is a masked sample, or a float whose magnitude is over `headroom` times white.
    """

    def __init__(
        self, given: NDArray[Any], name: str, axes: str, white: float, headroom: float
    ) -> None:
        self._name, self._white = name, white
        self._planes = _axes.planar(np.asarray(given), axes)
        self._gaps: NDArray[np.bool_] | None = None
        self._offsets: NDArray[np.float64] | None = None
        self._extremes = (0.0, 0.0)
        if np.any(np.ma.getmask(given)):
            self._gaps = _axes.planar(np.ma.getmaskarray(given), axes)
        if self._planes.dtype.kind == "u":
            self._check_integers()
        else:
            self._check_floats(min(headroom * white, LARGEST))
        if self._planes.dtype.name == "float64":
            self._find_offsets()

    @property
    def is_plain(self) -> bool:
        """Whether the kernels can take the samples as they are."""
        return self._gaps is None and self._offsets is None

    def plain(self) -> NDArray[Any]:
        """In the host's byte order, with integers no wider than white needs."""
        dtype = self._planes.dtype.newbyteorder("=")
        if dtype.kind == "u":
            dtype = np.min_scalar_type(int(self._white))
        return self._planes.astype(dtype, copy=False)

    def floats(self) -> NDArray[Any]:
        """A copy without the offsets, and with NaN in the gaps."""
        floats = self._planes.astype(np.promote_types(self._planes.dtype, np.float32))
        if self._gaps is not None:
            floats[self._gaps] = np.nan
        if self._offsets is not None:
            floats -= self._offsets
        return floats

    def with_offsets(self, floats: NDArray[Any]) -> NDArray[Any]:
        return floats if self._offsets is None else floats + self._offsets

    def restore_extremes(self, denoised: NDArray[Any]) -> None:
        """Undoes rounding at the least and the greatest value, which may mark no data."""
        least, most = self._extremes
        for extreme in self._extremes:
            if not 0 <= extreme <= self._white and abs(extreme) < LARGEST:
                has_it = self._planes == extreme
                found = denoised[has_it]
                slack = ROUNDING * min(abs(extreme), most - least)
                found[np.abs(found - extreme) <= slack] = extreme
                denoised[has_it] = found

    def _data(self) -> NDArray[Any]:
        return self._planes if self._gaps is None else self._planes[~self._gaps]

    def _check_integers(self) -> None:
        if self._white == np.iinfo(self._planes.dtype).max:
            return
        if (largest := self._data().max(initial=0)) > self._white:
            raise ValueError(
                f"{self._name} holds {largest}, but white is {self._white:.0f}"
            )

    def _check_floats(self, limit: float) -> None:
        if float(np.finfo(self._planes.dtype).max) <= limit:
            return
        data = self._data()
        least, most = (
            float(it.reduce(data, axis=None, initial=np.nan))
            for it in (np.fmin, np.fmax)
        )
        self._extremes, largest = (least, most), max(-least, most)
        if 0 < largest < SMALLEST and data.dtype.name == "float64":
            raise ValueError(
                f"{self._name} holds no more than {largest:g}, which is too small for "
                "single precision; scale it"
            )
        if not largest > limit:
            return
        is_marker = np.isfinite(self._planes) & (np.abs(self._planes) > limit)
        if self._gaps is not None:
            is_marker &= ~self._gaps
        markers = np.abs(self._planes[is_marker])
        if markers.size == 0:
            return
        # One magnitude marks missing data. Several are measurements.
        if markers.min() != markers.max():
            raise ValueError(
                f"{self._name} holds values up to {markers.max():g}, but single precision "
                f"allows {limit:g} if white is {self._white:g}; scale or mask them"
            )
        self._gaps = is_marker if self._gaps is None else is_marker | self._gaps

    def _find_offsets(self) -> None:
        seen = glance(self._planes)
        is_data = np.isfinite(seen)
        if self._gaps is not None:
            is_data &= ~glance(self._gaps)
        offsets = [_offset(seen[:, it][is_data[:, it]]) for it in range(seen.shape[1])]
        if any(offsets):
            self._offsets = np.reshape(offsets, (1, -1, 1, 1))


def _offset(values: NDArray[np.float64]) -> float:
    """The median, if single precision would blur the differences from it, or else 0."""
    median = float(np.median(values)) if values.size else 0.0
    others = values[values != median]
    if others.size and np.median(np.abs(others - median)) < LEAST_SPREAD * abs(median):
        return median
    return 0.0
