"""Which axis of an array is which: `t` for frames, `c` for channels, `y` and `x`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

ORDER = "tcyx"
# Gray or three colours, each with or without alpha.
MOST_CHANNELS = 4


def resolve(shape: tuple[int, ...], axes: str | None) -> str:
    """Checks the axes that were given, or infers them where the shape leaves no doubt."""
    if axes is None:
        return _infer(shape)
    names = axes.lower()
    if len(set(names)) != len(names) or not {"y", "x"} <= set(names) <= set(ORDER):
        raise ValueError(
            f"axes must have y and x, and may have t and c, once each, not {axes!r}"
        )
    if len(names) != len(shape):
        raise ValueError(f"axes {axes!r} do not fit an array of shape {shape}")
    if "c" in names and (channels := shape[names.index("c")]) > MOST_CHANNELS:
        raise ValueError(f"an image has 1 to {MOST_CHANNELS} channels, not {channels}")
    return names


def _infer(shape: tuple[int, ...]) -> str:
    match shape:
        case (_, _):
            return "yx"
        case (_, _, channels) if channels <= MOST_CHANNELS:
            return "yxc"
        case (frames, _, _) if frames > MOST_CHANNELS:
            return "tyx"
        case (_, _, _):
            raise ValueError(
                f"shape {shape} may begin with frames or with channels; "
                "pass axes='tyx' or axes='cyx'"
            )
        case (_, _, _, channels) if channels <= MOST_CHANNELS:
            return "tyxc"
        case (_, _, _, _):
            raise ValueError(
                f"shape {shape} does not end with channels; pass axes, such as 'tcyx'"
            )
    raise ValueError(f"an image has 2 to 4 axes, but this has shape {shape}")


def planar(array: NDArray[Any], axes: str) -> NDArray[Any]:
    """A view with all four axes, in `ORDER`."""
    view = array.transpose([axes.index(name) for name in ORDER if name in axes])
    return view[tuple(slice(None) if name in axes else np.newaxis for name in ORDER)]
