"""The cases on which the plug-in is compared with the real KNLMeansCL.

That does not run on PoCL, so as a program this stores its results in the file named.
"""

import sys
from pathlib import Path

import clips
import numpy as np
import vapoursynth as vs

FORMATS = {"Y": "YUV420P8", "UV": "YUV422P16", "YUV": "YUV444P12", "RGB": "RGB24"}
CASES = {
    f"{channels}-wmode{wmode}-{'rclip' if is_guided else 'plain'}": (
        preset,
        is_guided,
        {"channels": channels, "wmode": wmode, "h": [7, 9, 12, 22][wmode]}
        | {"a": 1, "s": 1, "wref": 1.5},
    )
    for channels, preset in FORMATS.items()
    for wmode in range(4)
    for is_guided in (False, True)
} | {"defaults": ("YUV420P8", False, {"h": 7})}


def results(namespace, case):
    preset, is_guided, arguments = CASES[case]
    clip, guide = (clips.scene(getattr(vs, preset), 4, seed=it) for it in (0, 1))
    guide = guide if is_guided else None
    filtered = namespace.KNLMeansCL(clip, rclip=guide, **arguments)
    return clips.planes(clip), clips.planes(filtered)


def without_relaxed_math(folder):
    """A copy of KNLMeansCL that builds its kernels without `-cl-fast-relaxed-math`.

    With that option, Intel's runtime computes `fdim` wrongly there, and `wmode` 1 to 3
    change no pixel.
    """
    option, copy = b"-cl-fast-relaxed-math", folder / "strict.so"
    library = Path(vs.core.knlm.plugin_path).read_bytes()
    copy.write_bytes(library.replace(option, b" " * len(option)))
    vs.core.std.LoadPlugin(copy, forcens="strict", forceid="strict")
    return vs.core.strict


def store(path):
    strict, stored = without_relaxed_math(path.parent), {}
    for case, (_, _, arguments) in CASES.items():
        _, planes = results(strict if arguments.get("wmode") else vs.core.knlm, case)
        stored |= {f"{case}-{number}": plane for number, plane in enumerate(planes)}
    np.savez(path, **stored)


if __name__ == "__main__":
    store(Path(sys.argv[1]))
