"""The shared library's functions. `src/arrays.rs` declares the same structures."""

import ctypes
import functools
import itertools
import math
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from ctypes import (
    POINTER,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_int64,
    c_size_t,
    c_ssize_t,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

# So many frames are under way at once, which overlaps transfers with kernels.
THREADS = 4


class Error(RuntimeError):
    """There is no OpenCL device, or it could not do the work."""


class Format(NamedTuple):
    width: int
    height: int
    has_color: bool
    is_float: bool
    sample_bytes: int
    white: float


class Denoising(NamedTuple):
    d: int
    a: int
    s: int
    strength: float
    channels: bytes
    wmode: int
    wref: float
    is_guided: bool


class _Format(Structure):
    _fields_ = (
        ("width", c_size_t),
        ("height", c_size_t),
        ("has_color", c_bool),
        ("is_float", c_bool),
        ("sample_bytes", c_size_t),
        ("white", c_double),
    )


class _Denoising(Structure):
    _fields_ = (
        ("d", c_int64),
        ("a", c_int64),
        ("s", c_int64),
        ("strength", c_double),
        ("channels", c_char_p),
        ("wmode", c_int64),
        ("wref", c_double),
        ("is_guided", c_bool),
    )


class _Array(Structure):
    _fields_ = (("start", c_void_p), ("strides", c_ssize_t * 4))


class _Job(Structure):
    _fields_ = (
        ("identity", c_uint64),
        ("frames", c_size_t),
        ("values", _Array),
        ("guide", _Array),
        ("result", _Array),
    )


class _Report(Structure):
    _fields_ = (("blames_argument", c_bool), ("message", c_char * 4096))

    def exception(self) -> Exception:
        return (ValueError if self.blames_argument else Error)(self.message.decode())


@functools.cache
def _library() -> ctypes.CDLL:
    """ctypes releases the GIL for each call."""
    name = "clinic_filters.dll" if sys.platform == "win32" else "libclinic_filters.so"
    # The wheel's one copy lies where VapourSynth looks for plug-ins.
    path = Path(__file__).parent.parent / "vapoursynth" / "plugins" / name
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise Error(f"cannot load {path}; reinstall clinic-kernels: {error}") from error
    report = POINTER(_Report)
    opening = (POINTER(_Format), POINTER(_Denoising), c_char_p, report)
    library.clinic_open.argtypes = opening
    library.clinic_open.restype = c_void_p
    settling = (POINTER(_Format), POINTER(_Denoising), c_bool, POINTER(_Job), report)
    library.clinic_settle.argtypes = settling
    library.clinic_settle.restype = c_double
    library.clinic_apply.argtypes = (c_void_p, POINTER(_Job), c_size_t, report)
    library.clinic_apply.restype = c_bool
    library.clinic_close.argtypes = (c_void_p,)
    library.clinic_close.restype = None
    return library


def _job(identity: int, *arrays: NDArray[Any]) -> _Job:
    described = (_Array(it.ctypes.data, it.strides) for it in arrays)
    return _Job(identity, len(arrays[0]), *described)


def settle(
    form: Format,
    denoising: Denoising,
    values: NDArray[Any],
    guide: NDArray[Any],
    *,
    is_auto: bool,
) -> tuple[float, str]:
    """Measures the noise in planar arrays. Returns the strength to use, and any warning."""
    job, report = _job(0, values, guide), _Report()
    strength = _library().clinic_settle(
        _Format(*form), _Denoising(*denoising), is_auto, job, report
    )
    if math.isnan(strength):
        raise report.exception()
    return strength, report.message.decode()


class Filter:
    """Kernels and memory on a device: a denoiser, or without `denoising` for edges."""

    def __init__(
        self, form: Format, denoising: Denoising | None, device: bytes | None
    ) -> None:
        settings, report = denoising and _Denoising(*denoising), _Report()
        self._handle = _library().clinic_open(_Format(*form), settings, device, report)
        if not self._handle:
            raise report.exception()
        self._jobs = itertools.count()
        # The magnitudes of the data for which the strength has been judged.
        self.judged: set[int] = set()
        # At exit, a daemon thread may still be using it.
        weakref.finalize(self, _library().clinic_close, self._handle).atexit = False

    def apply(
        self, values: NDArray[Any], guide: NDArray[Any], result: NDArray[Any]
    ) -> None:
        """The arrays are planar, and of the filter's format."""
        job = _job(next(self._jobs), values, guide, result)

        def apply_to(index: int) -> None:
            # After an interrupt this may outlast the caller, so it holds the arrays.
            _held, report = (values, guide, result), _Report()
            if not _library().clinic_apply(self._handle, job, index, report):
                raise report.exception()

        if len(values) == 1:
            apply_to(0)
        else:
            with ThreadPoolExecutor(THREADS, "clinic") as threads:
                list(threads.map(apply_to, range(len(values))))
