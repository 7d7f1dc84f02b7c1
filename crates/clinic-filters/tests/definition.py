"""The filters as docs/images.md defines them, in double precision and with NumPy alone."""

import numpy as np


def scene(shape, white=1.0, dtype=np.float64, seed=0):
    """Noise over slopes and steps, so that patches lie at all distances.

    The last two axes are y and x.
    """
    *outer, y, x = np.indices(shape)
    bands = (x + 2 * y + 5 * sum(outer, start=0 * x)) // 29 % 3
    clean = np.choose(bands, [0.3 + 0.002 * x, 0.05, 0.9 - 0.003 * y])
    noisy = (clean + 0.06 * np.random.default_rng(seed).random(shape)) * white
    return (noisy if np.dtype(dtype).kind == "f" else noisy.round()).astype(dtype)


def denoise(clip, h, d=1, a=2, s=4, wmode=0, wref=1.0, guide=None, is_rgb=False):
    """The axes are frames, channels, y and x, and white is 1."""
    frames, channels, height, width = clip.shape
    margins = [(0, 0), (0, 0), (a + s, a + s), (a + s, a + s)]
    values = np.pad(clip.astype(float), margins, "edge")
    guide = values if guide is None else np.pad(guide.astype(float), margins, "edge")

    def around(frame, dy, dx, reach):
        top, left = a + s + dy - reach, a + s + dx - reach
        return frame[:, top:, left:][:, : height + 2 * reach, : width + 2 * reach]

    def weight(own, other):
        shares = [3 / channels] * channels
        if is_rgb:
            red = np.clip((own[0] + other[0]) / 6, 0, 1 / 3)
            shares = [2 / 3 + red, 4 / 3, 1 - red]
        terms = sum(share * it for share, it in zip(shares, (own - other) ** 2))
        patches = np.lib.stride_tricks.sliding_window_view(terms, [2 * s + 1] * 2)
        x = patches.mean(axis=(2, 3)) * 255**2 / (3 * h * h)
        return np.maximum(1 - x, 0) ** [0, 1, 2, 8][wmode] if wmode else np.exp(-x)

    def result(t):
        near = [
            (weight(around(guide[t], 0, 0, s), around(guide[u], dy, dx, s)), u, dy, dx)
            for u in range(max(t - d, 0), min(t + d + 1, frames))
            for dy in range(-a, a + 1)
            for dx in range(-a, a + 1)
            if (u, dy, dx) != (t, 0, 0)
        ]
        best = np.maximum(np.max([it[0] for it in near], axis=0), 2.0**-23)
        near.append((wref * best, t, 0, 0))
        total = sum(w * around(values[u], dy, dx, 0) for w, u, dy, dx in near)
        return total / sum(it[0] for it in near)

    return np.stack([result(t) for t in range(frames)])


def edges(picture):
    """The axes are channels, y and x."""
    shares = [0.299, 0.587, 0.114] if len(picture) == 3 else [1.0]
    luma = np.pad(np.tensordot(shares, picture.astype(float), 1), 1, "edge")
    across, down = luma[:, 2:] - luma[:, :-2], luma[2:] - luma[:-2]
    gx = across[:-2] + 2 * across[1:-1] + across[2:]
    gy = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    return np.hypot(gx, gy)


def assert_close(found, exact, white=1.0):
    """`found` is `exact` in its own type, but for the error of single precision."""
    assert found.shape == exact.shape
    if found.dtype.kind == "u":
        exact, rounding = np.minimum(exact, white), 0.5
    else:
        rounding = np.abs(exact) * np.finfo(found.dtype).eps / 2
    assert np.max(np.abs(found - exact) - rounding) <= 4e-6 * white
