"""Times the VapourSynth plug-in beside its peers, on 1080p 8-bit luma, with transfers.

Each rate is that of one `vspipe` run without output, for which this file is also the
script. Every peer's result is first compared with Clinic's.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl
import vapoursynth as vs

WIDTH, HEIGHT = 1920, 1080
# The source is a loop of so many frames, which no filter can tell from new ones.
DISTINCT_FRAMES = 16
PATCH_RADIUS = 4
CALL = "CLINIC_TIMED_CALL"


class Call(NamedTuple):
    namespace: str
    function: str
    arguments: dict[str, Any]

    def with_search(self, search: dict[str, int]) -> "Call":
        more = {"s": PATCH_RADIUS, "h": 6}
        return self._replace(arguments=self.arguments | search | more)

    def on(self, clip: vs.VideoNode) -> vs.VideoNode:
        plugin = getattr(vs.core, self.namespace)
        return getattr(plugin, self.function)(clip, **self.arguments)


def source() -> vs.VideoNode:
    y, x = np.indices((HEIGHT, WIDTH))
    clean = 128 + 60 * np.sin(x / 40) * np.cos(y / 55)

    def draw(n: int, f: vs.VideoFrame) -> vs.VideoFrame:
        frame = f.copy()
        noise = np.random.default_rng(n).integers(-12, 13, clean.shape)
        np.asarray(frame[0])[:] = clean + noise
        return frame

    blank = vs.core.std.BlankClip(None, WIDTH, HEIGHT, vs.YUV420P8, DISTINCT_FRAMES)
    noisy = vs.core.std.ModifyFrame(blank, blank, draw)
    vs.core.std.SetVideoCache(noisy, mode=1, fixedsize=True, maxsize=DISTINCT_FRAMES)
    return noisy.std.Loop(1 << 16)


def check(ours: Call, peer: Call, clip: vs.VideoNode) -> None:
    margin = ours.arguments["a"] + PATCH_RADIUS
    noisy, mine, theirs = (
        np.array(node.get_frame(3)[0], int)[margin:-margin, margin:-margin]
        for node in (clip, ours.on(clip), peer.on(clip))
    )
    if np.abs(mine - theirs).max() > 1 or np.mean(np.abs(mine - noisy) > 1) < 0.5:
        sys.exit(f"{ours} is not within 1 of {peer}, or removes no noise")


def set_output(call: Call, seconds: float) -> None:
    """Warms the filter up, and finds how many frames take about this long."""
    clip = source()
    list(clip[:DISTINCT_FRAMES].frames())
    node, done, batch = call.on(clip), 0, vs.core.num_threads
    while True:
        start = time.perf_counter()
        for _ in node[done : done + batch].frames(close=True):
            pass
        elapsed, is_warm = time.perf_counter() - start, done > 0
        done += batch
        if is_warm and elapsed > seconds / 10:
            break
        batch *= 2
    node[done : done + max(batch, int(batch * seconds / elapsed))].set_output()


def frame_rate(call: Call, seconds: float) -> float:
    told = subprocess.run(
        [Path(sys.executable).with_name("vspipe"), __file__, "--"],
        env=os.environ | {CALL: json.dumps([call, seconds])},
        capture_output=True,
        text=True,
        check=False,
    ).stderr
    if not (rate := re.search(r"Output \d+ frames .*\(([\d.]+) fps\)", told)):
        sys.exit(f"vspipe failed on {call}:\n{told}")
    return float(rate[1])


def transfer_rates() -> dict[str, float]:
    """Frames a second between pinned memory and the first GPU, with nothing else to do."""
    devices = (it for platform in cl.get_platforms() for it in platform.get_devices())
    context = cl.Context([next(it for it in devices if it.type & cl.device_type.GPU)])
    size, flags = WIDTH * HEIGHT, cl.mem_flags

    def channel(is_upload: bool) -> tuple[Any, ...]:
        queue = cl.CommandQueue(context)
        pinned = cl.Buffer(context, flags.READ_WRITE | flags.ALLOC_HOST_PTR, size)
        access = cl.map_flags.READ | cl.map_flags.WRITE
        host, _ = cl.enqueue_map_buffer(queue, pinned, access, 0, size, np.uint8)
        device = cl.Buffer(context, flags.READ_WRITE, size)
        return (queue, device, host) if is_upload else (queue, host, device)

    def rate(*channels: tuple[Any, ...], frames: int = 1000) -> float:
        start = time.perf_counter()
        copies = [cl.enqueue_copy(*it, is_blocking=False) for it in channels * frames]
        cl.wait_for_events(copies)
        return frames / (time.perf_counter() - start)

    up, down = channel(is_upload=True), channel(is_upload=False)
    ways = {"up": [up], "down": [down], "up and down at once": [up, down]}
    return {name: max(rate(*way) for _ in range(3)) for name, way in ways.items()}


def peers(device_type: str) -> dict[str, Call]:
    if device_type == "cpu":
        return {"nlm-ispc": Call("nlm_ispc", "NLMeans", {})}
    return {"KNLMeansCL": Call("knlm", "KNLMeansCL", {"device_type": "gpu"})} | {
        f"nlm-cuda, {it} streams": Call("nlm_cuda", "NLMeans", {"num_streams": it})
        for it in (1, 4, 8)
    }


def compare(device_type: str, searches: list[dict[str, int]], seconds: float) -> None:
    def show(name: str, rate: float, remark: str = "") -> float:
        print(f"  {name:32}{rate:10.1f} frames/s{remark}", flush=True)
        return rate

    clip, device = source(), {"device_type": device_type}
    print(f"{vs.core.num_threads} threads")
    if device_type == "gpu":
        for name, rate in transfer_rates().items():
            show(f"transfers {name}", rate)
    show("the source alone", frame_rate(Call("std", "SetFrameProps", {}), seconds / 4))
    show("clinic.Edges", frame_rate(Call("clinic", "Edges", device), seconds))
    for search in searches:
        print(", ".join(f"{name}={value}" for name, value in search.items()))
        ours, fastest = Call("clinic", "KNLMeansCL", device).with_search(search), 0.0
        for name, peer in peers(device_type).items():
            check(ours, peer.with_search(search), clip)
            rate = frame_rate(peer.with_search(search), seconds)
            fastest = max(fastest, show(name, rate))
        rate = frame_rate(ours, seconds)
        show("Clinic", rate, f", {rate / fastest:.2f} times the fastest peer")


def search(text: str) -> dict[str, int]:
    d, a = map(int, text.split(","))
    return {"d": d, "a": a}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device_type", choices=["gpu", "cpu"])
    parser.add_argument("--seconds", type=float, default=2, help="of each run")
    usual = [search(it) for it in ("0,2", "1,2", "1,6")]
    parser.add_argument(
        "--search", type=search, nargs="+", default=usual, metavar="D,A"
    )
    arguments = parser.parse_args()
    compare(arguments.device_type, arguments.search, arguments.seconds)


if __name__ == "__vapoursynth__":
    fields, duration = json.loads(os.environ[CALL])
    set_output(Call(*fields), duration)
elif __name__ == "__main__":
    main()
