"""VapourSynth's clips from arrays, and back."""

import definition
import numpy as np
import vapoursynth as vs


def white(form):
    return 1.0 if form.sample_type == vs.FLOAT else 2.0**form.bits_per_sample - 1


def scene(preset, frames=3, width=76, height=44, seed=0):
    """A noisy clip. Each frame has its number in the property `Number`."""
    blank = vs.core.std.BlankClip(
        format=preset, width=width, height=height, length=frames
    )

    def draw(n, f):
        frame = f.copy()
        for number in range(len(frame)):
            plane = np.asarray(frame[number])
            plane[:] = definition.scene(
                plane.shape, white(blank.format), plane.dtype, [seed, n, number]
            )
        frame.props["Number"] = n
        return frame

    return vs.core.std.ModifyFrame(blank, blank, draw)


def planes(clip):
    """An array of frames, y and x for each plane."""
    frames = [[np.array(plane) for plane in frame] for frame in clip.frames()]
    return [np.stack(plane) for plane in zip(*frames)]
