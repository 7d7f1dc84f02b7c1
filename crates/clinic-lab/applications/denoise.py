"""Runs the KNLMeansCL wheel, which bundles ocl-icd 2.2.12, and prints a digest of each frame."""

import hashlib
import random

import vapoursynth as vs


def noisy(n: int, f: vs.VideoFrame) -> vs.VideoFrame:
    frame, noise = f.copy(), random.Random(n)
    plane = frame[0]
    for row in range(frame.height):
        for column in range(frame.width):
            plane[row, column] = 2 * column + noise.randrange(24)
    return frame


def main() -> None:
    # With more threads, the filter's frames would reach the device in any order.
    vs.core.num_threads = 1
    blank = vs.core.std.BlankClip(width=96, height=64, length=3, format=vs.GRAY8)
    clip = vs.core.std.ModifyFrame(blank, blank, noisy)
    denoised = vs.core.knlm.KNLMeansCL(clip, d=1, a=1, s=2, h=6, device_type="auto")
    for number in range(denoised.num_frames):
        plane = denoised.get_frame(number)[0]
        print(number, hashlib.sha256(plane.tobytes()).hexdigest())


main()
