"""The Python module and the program, as the wheel installs them."""

import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import clinic_kernels
import definition
import numpy as np
import pytest
from clinic_kernels import denoise, edges

SMALL = {"a": 1, "s": 1}
GRAY = definition.scene((20, 31), 255, np.uint8)


@pytest.mark.parametrize(
    ("dtype", "white"),
    [
        ("u1", None),
        ("u2", None),
        ("u2", 4095),
        ("u2", 255),
        (">u2", None),
        ("f2", None),
        ("f4", None),
        (">f4", 255),
        ("f8", None),
    ],
)
def test_each_type_is_filtered_as_defined(dtype, white):
    scale = white or (1.0 if "f" in dtype else np.iinfo(dtype).max)
    image = definition.scene((20, 31), scale, dtype)
    denoised, found = denoise(image, 7, white=white, **SMALL), edges(image, white=white)
    assert denoised.dtype == found.dtype == image.dtype
    exact = definition.denoise(image[None, None].astype(float) / scale, 7, **SMALL)
    definition.assert_close(denoised, exact[0, 0] * scale, scale)
    definition.assert_close(found, definition.edges(image[None]), scale)


def test_a_clip_with_alpha_and_a_reference_is_denoised_as_defined():
    clip, guide = (definition.scene((7, 4, 9, 14), 255, "u1", seed) for seed in (0, 1))
    settings = {"d": 2, "wmode": 2, "wref": 1.5} | SMALL
    last = [np.moveaxis(it, 1, -1).copy() for it in (clip, guide)]
    found = np.moveaxis(denoise(last[0], 12, reference=last[1], **settings), -1, 1)
    exact = definition.denoise(
        clip[:, :3] / 255, 12, guide=guide[:, :3] / 255, is_rgb=True, **settings
    )
    definition.assert_close(found[:, :3], exact * 255, 255)
    assert np.array_equal(found[:, 3], clip[:, 3])
    exact = np.stack([definition.edges(frame[:3]) for frame in clip])
    definition.assert_close(edges(last[0]), exact, 255)


def test_channels_of_yuv_can_be_chosen():
    image = definition.scene((3, 9, 14), 255, "u1")
    found = denoise(image, 7, channels="uv", axes="cyx", **SMALL)
    exact = definition.denoise(image[None, 1:] / 255, 7, **SMALL)
    definition.assert_close(found[1:], exact[0] * 255, 255)
    assert np.array_equal(found[0], image[0])


@pytest.mark.parametrize(
    ("dtype", "top", "fault"),
    [("f4", 255, "does next to nothing"), ("u2", 4095, "so little of their range")],
)
def test_a_strength_that_does_not_suit_is_named_with_that_of_auto(dtype, top, fault):
    image = definition.scene((20, 31), top, dtype)
    with pytest.warns(UserWarning, match=fault) as caught:
        denoise(image, 6, **SMALL)
    assert caught[0].filename == __file__
    advised = float(str(caught[0].message).split("`")[1].removeprefix("strength="))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        found = denoise(image, "auto", **SMALL)
        assert np.array_equal(found, denoise(image, advised, **SMALL))
    assert not np.array_equal(found, image)


def test_doubles_far_from_0_keep_their_precision():
    image = definition.scene((20, 31))
    found = denoise(image + 1e9, 7, **SMALL) - 1e9
    definition.assert_close(found, denoise(image, 7, **SMALL))
    definition.assert_close(edges(image + 1e9), edges(image))


@pytest.mark.parametrize(
    ("dtype", "marker"), [("f4", -3.4028235e38), ("f8", -1.7976931348623157e308)]
)
def test_a_huge_marker_of_no_data_stays_and_does_not_spread(dtype, marker):
    image = definition.scene((20, 31), 255, dtype)
    image[5:9, 5:9] = np.nan
    marked = np.nan_to_num(image, nan=marker)
    expected = np.nan_to_num(denoise(image, 7, white=255, **SMALL), nan=marker)
    assert np.array_equal(denoise(marked, 7, white=255, **SMALL), expected)
    assert np.array_equal(edges(marked), edges(image), equal_nan=True)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_small_marker_of_no_data_is_not_rounded(dtype):
    image = definition.scene((20, 31), 255, dtype)
    image[:, :9] = -9999.9
    assert np.array_equal(denoise(image, 7, white=255, **SMALL)[:, :9], image[:, :9])


def test_masked_samples_stay_masked_and_do_not_spread():
    image = np.ma.masked_array(GRAY, fill_value=3)
    image[9, 9] = np.ma.masked
    gaps = image.astype("f4").filled(np.nan)
    found = denoise(image, 7, **SMALL)
    assert (found.dtype, found.fill_value, found.data[9, 9]) == ("u1", 3, GRAY[9, 9])
    assert np.array_equal(found.mask, image.mask)
    assert not np.shares_memory(found.mask, image.mask)
    assert np.ma.allequal(found, np.rint(denoise(gaps, 7, white=255, **SMALL)))
    outline = edges(image)
    assert outline.mask.sum() == outline.mask[8:11, 8:11].sum() == 9
    assert np.abs(outline.astype(int) - edges(GRAY)).max() <= 1


def unaligned(array):
    moved = np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1)
    return moved.reshape(array.shape)


@pytest.mark.parametrize("dtype", ["u2", "f2", "f8"])
@pytest.mark.parametrize(
    "view",
    [
        lambda it: it[:, 3:, :-5],
        lambda it: it[::-1, ::-2, ::3],
        lambda it: it.swapaxes(1, 2),
        lambda it: np.broadcast_to(it[:, :1], it.shape),
        np.asfortranarray,
        unaligned,
    ],
    ids=["cropped", "stepped", "turned", "broadcast", "fortran", "unaligned"],
)
@pytest.mark.filterwarnings("ignore:the strength")
def test_strides_make_no_difference(view, dtype):
    strided = view(definition.scene((5, 20, 31), 65535 if dtype == "u2" else 1, dtype))
    packed = strided.copy(order="C")
    assert np.array_equal(denoise(strided, 7, **SMALL), denoise(packed, 7, **SMALL))
    assert np.array_equal(edges(strided), edges(packed))
    assert np.array_equal(strided, packed)


def test_axes_may_come_in_any_order():
    clip = definition.scene((2, 9, 14), 255, "u1")
    turned = denoise(clip.transpose(2, 0, 1), 7, axes="xty", **SMALL)
    expected = denoise(clip, 7, axes="tyx", **SMALL)
    assert np.array_equal(turned.transpose(1, 2, 0), expected)


def test_threads_that_share_a_filter_get_their_own_results():
    clips = [definition.scene((6, 20, 31), 255, "u1", seed) for seed in range(8)]
    with ThreadPoolExecutor(8) as threads:
        results = list(threads.map(lambda it: denoise(it, 7, **SMALL), clips))
    for clip, found in zip(clips, results):
        exact = definition.denoise(clip[:, None] / 255, 7, **SMALL)
        definition.assert_close(found, exact[:, 0] * 255, 255)


def test_other_threads_run_while_the_library_works():
    image, working = np.zeros((600, 600), np.uint8), threading.Event()
    denoise(image, a=6, s=1)

    def work():
        working.set()
        while working.is_set():
            denoise(image, a=6, s=1)

    # Without a switch by time, this thread runs only when the worker lets go of the GIL.
    interval, worker = sys.getswitchinterval(), threading.Thread(target=work)
    sys.setswitchinterval(1000)
    try:
        worker.start()
        while sys._current_frames()[worker.ident].f_code.co_name != "apply_to":
            worker.join(0.001)
    finally:
        working.clear()
        sys.setswitchinterval(interval)
        worker.join()


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"image": GRAY.astype("i4")}, TypeError, "float64, not int32"),
        ({"image": None}, TypeError, "float64, not object"),
        ({"image": GRAY[:0]}, ValueError, "image is empty"),
        ({"image": GRAY[0]}, ValueError, "2 to 4 axes"),
        ({"image": np.stack([GRAY] * 3)}, ValueError, "axes='tyx' or axes='cyx'"),
        ({"image": GRAY[None, None]}, ValueError, "does not end with channels"),
        ({"image": GRAY[None], "axes": "xcy"}, ValueError, "1 to 4 channels, not 20"),
        ({"axes": "yy"}, ValueError, "axes must have y and x"),
        ({"axes": "yxc"}, ValueError, "do not fit an array of shape (20, 31)"),
        ({"reference": GRAY.T}, ValueError, "reference is uint8 of shape (31, 20)"),
        ({"white": 100}, ValueError, "but white is 100"),
        ({"white": 256}, ValueError, "white must be a uint8 above 0"),
        ({"image": GRAY / 2, "white": 0}, ValueError, "white must be from"),
        ({"image": GRAY * 1e300}, ValueError, "scale or mask them"),
        ({"image": GRAY * 1e-300}, ValueError, "too small for single precision"),
        ({"image": GRAY[:4], "strength": "auto"}, ValueError, "give a strength"),
        ({"strength": 0}, ValueError, "must be a number above 0, not 0"),
        ({"strength": "7"}, TypeError, "strength must be a number"),
        ({"d": -1}, ValueError, "d must be from 0 to 255, not -1"),
        ({"a": 1.5}, TypeError, "a must be an integer"),
        ({"s": 1 << 64}, ValueError, "s is out of range"),
        ({"channels": "rgb"}, ValueError, "8-bit gray, so the channels must be y"),
        ({"device": 99}, ValueError, "no device matches `99`"),
    ],
)
def test_a_wrong_argument_is_named(arguments, kind, message):
    with pytest.raises(kind) as raised:
        denoise(**{"image": GRAY} | arguments)
    assert message in str(raised.value)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_is_refused_and_does_not_hang():
    edges(GRAY)
    if (child := os.fork()) == 0:
        try:
            edges(GRAY)
        except clinic_kernels.Error as error:
            os._exit(0 if "`spawn`" in str(error) else 2)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


def test_the_program_gives_what_the_module_does(tmp_path):
    header, noisy, clean = b"P5\n31 20\n255\n", tmp_path / "a.pgm", tmp_path / "b.pgm"
    noisy.write_bytes(header + GRAY.tobytes())
    program = Path(sys.executable).with_name("clinic-kernels")
    options = ["--strength=7", "-a1", "-s1"]
    subprocess.run([program, "denoise", noisy, clean, *options], check=True)
    assert clean.read_bytes().endswith(denoise(GRAY, 7, **SMALL).tobytes())
