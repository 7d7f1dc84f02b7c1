"""The plug-in in real VapourSynth, which finds it where the wheel has put it."""

import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import clips
import definition
import knlmeanscl
import numpy as np
import pytest
import vapoursynth as vs
from vapoursynth import core

SMALL = {"a": 1, "s": 1, "h": 7}


@pytest.fixture(scope="module")
def knlmeanscl_results():
    return np.load(os.environ["CLINIC_TEST_KNLMEANSCL"])


@pytest.mark.parametrize("case", knlmeanscl.CASES)
def test_it_is_within_1_of_knlmeanscl_away_from_the_borders(case, knlmeanscl_results):
    arguments = knlmeanscl.CASES[case][2]
    margin = arguments.get("a", 2) + arguments.get("s", 4)
    # KNLMeansCL searches black beyond a border, and other frames at the clip's ends.
    inner = np.s_[1:-1, margin:-margin, margin:-margin]
    filtered = {"Y": [0], "UV": [1, 2]}.get(arguments.get("channels", "Y"), [0, 1, 2])
    for number, (noisy, ours) in enumerate(zip(*knlmeanscl.results(core.clinic, case))):
        theirs = knlmeanscl_results[f"{case}-{number}"]
        assert np.abs(ours.astype(int) - theirs)[inner].max() <= 1
        if number in filtered:
            assert np.mean(np.abs(noisy.astype(int) - theirs)[inner] > 1) > 0.4
        else:
            assert np.array_equal(ours, noisy)


def test_it_takes_the_arguments_of_knlmeanscl_in_their_order():
    assert core.clinic.KNLMeansCL.signature.startswith(core.knlm.KNLMeansCL.signature)
    clip = clips.scene(vs.GRAY8)
    hints = {"ocl_x": 8, "ocl_y": 8, "ocl_r": 2, "mode_9_to_15bits": 2}
    in_full = core.clinic.KNLMeansCL(
        clip, 1, 1, 1, 7, "auto", 0, 1, None, "AUTO", 0, **hints
    )
    plain = core.clinic.KNLMeansCL(clip, **SMALL)
    assert np.array_equal(clips.planes(in_full), clips.planes(plain))


@pytest.mark.parametrize(
    "preset", ["GRAY8", "GRAY9", "GRAY16", "GRAYH", "GRAYS", "RGBH", "YUV410P8"]
)
def test_each_kind_of_sample_is_denoised_as_defined(preset):
    clip = clips.scene(getattr(vs, preset))
    white, is_yuv = clips.white(clip.format), preset.startswith("YUV")
    channels = "Y+UV" if is_yuv else None
    found = clips.planes(core.clinic.KNLMeansCL(clip, channels=channels, **SMALL))
    noisy = clips.planes(clip)
    for group in [np.s_[:1], np.s_[1:]] if is_yuv else [np.s_[:]]:
        scaled = np.stack(noisy[group], axis=1).astype(float) / white
        exact = definition.denoise(scaled, is_rgb=preset == "RGBH", **SMALL) * white
        definition.assert_close(np.stack(found[group], axis=1), exact, white)


@pytest.mark.parametrize("preset", ["YUV420P10", "RGB24", "GRAYH"])
def test_edges_are_gray_and_as_defined(preset):
    clip = core.std.SetFrameProps(clips.scene(getattr(vs, preset), 1), _Matrix=0)
    mask = core.clinic.Edges(clip)
    planes = clips.planes(clip)[: 3 if preset == "RGB24" else 1]
    [[found]] = clips.planes(mask)
    exact = definition.edges(np.concatenate(planes))
    definition.assert_close(found, exact, clips.white(clip.format))
    assert mask.format.bits_per_sample == clip.format.bits_per_sample
    assert ("_Matrix" in mask.get_frame(0).props) == (preset != "RGB24")


@pytest.mark.parametrize(("d", "is_guided"), [(0, False), (1, False), (3, True)])
def test_random_seeks_from_many_threads_give_the_frames_of_a_linear_run(d, is_guided):
    clip, guide = (clips.scene(vs.YUV420P8, 60, seed=seed) for seed in (0, 1))

    def denoised():
        node = core.clinic.KNLMeansCL(
            clip, d=d, rclip=guide if is_guided else None, **SMALL
        )
        # Otherwise a second request would not reach the plug-in.
        core.std.SetVideoCache(node, mode=0)
        return node

    core.num_threads = 1
    linear = clips.planes(denoised())[0]
    core.num_threads = 16
    node, order = denoised(), random.Random(d).choices(range(60), k=240)
    with ThreadPoolExecutor(24) as threads:
        for number, frame in zip(order, threads.map(node.get_frame, order)):
            assert np.array_equal(frame[0], linear[number]), number
    assert np.array_equal(clips.planes(denoised())[0], linear)


def test_properties_and_timing_are_kept():
    clip = core.std.AssumeFPS(clips.scene(vs.YUV420P8), fpsnum=30000, fpsden=1001)
    clip = core.std.SetFrameProps(clip, _Transfer=16, Note="é", Primaries=[0.68, 0.32])
    clip = core.std.SetFrameProps(clip, _Range=vs.RANGE_LIMITED)
    guide = core.std.SetFrameProps(clip, Note="another")
    for node, changed in [
        (core.clinic.KNLMeansCL(clip, rclip=guide, **SMALL), {}),
        (core.clinic.Edges(clip), {"_Range": vs.RANGE_FULL}),
    ]:
        assert (node.fps, node.num_frames) == (clip.fps, clip.num_frames)
        for ours, given in zip(node.frames(), clip.frames()):
            assert dict(ours.props) == dict(given.props) | changed


def test_a_clip_may_be_shorter_than_the_search_and_smaller_than_a_patch():
    clip = clips.scene(vs.GRAY8, 2, width=1, height=2)
    [found] = clips.planes(core.clinic.KNLMeansCL(clip, d=5, **SMALL))
    exact = definition.denoise(clips.planes(clip)[0][:, None] / 255, d=5, **SMALL)
    definition.assert_close(found, exact[:, 0] * 255, 255)


def test_info_writes_on_the_frames():
    clip = core.std.BlankClip(format=vs.GRAY8, width=400, height=96, length=1)
    assert clips.planes(core.clinic.KNLMeansCL(clip, info=False, **SMALL))[0].max() == 0
    assert clips.planes(core.clinic.KNLMeansCL(clip, info=True, **SMALL))[0].max() > 200


def blank(preset=vs.YUV420P8, **more):
    return core.std.BlankClip(format=preset, **{"width": 64, "length": 5} | more)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"d": -1}, "d must be from 0 to 255, not -1"),
        ({"a": 0}, "a must be from 1 to 255, not 0"),
        ({"s": 1 << 32}, "s must be from 0 to 8, not 4294967296"),
        ({"h": float("nan")}, "(h) must be a number above 0, not NaN"),
        ({"wmode": 4}, "wmode must be from 0 to 3, not 4"),
        ({"wref": -1}, "(wref) must be a number from 0 up, not -1"),
        ({"channels": "luma"}, "channels must be auto, y, uv, y+uv, yuv or rgb"),
        ({"channels": "YUV"}, "yuv needs 4:4:4"),
        ({"clip": blank(vs.GRAY32)}, "not integers of 32 bits"),
        ({"clip": blank(varsize=True)}, "format and size must be constant"),
        ({"clip": blank(varformat=True)}, "format and size must be constant"),
        (
            {"rclip": blank(width=32)},
            "rclip is 32x480 8-bit YUV 4:2:0, but clip is 64x",
        ),
        ({"rclip": blank(length=4)}, "rclip has 4 frames, but clip has 5"),
        ({"device_type": "fpga"}, "device_type must be auto, gpu, cpu or accelerator"),
        ({"device_id": 99}, "device_type auto and device_id 99; the devices are: "),
        ({"device": "abacus"}, "no device matches `abacus`"),
        ({"device": "0", "device_id": 0}, "give either device, or device_type"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(vs.Error, match=r"^clinic\.KNLMeansCL: ") as raised:
        core.clinic.KNLMeansCL(**{"clip": blank()} | arguments)
    assert message in str(raised.value)


def test_an_error_in_an_input_frame_spoils_only_the_frames_that_need_it():
    def fail_at_3(n, f):
        if n == 3:
            raise OSError("a bad sector")
        return f

    clip = clips.scene(vs.GRAY8, 6)
    node = core.clinic.KNLMeansCL(core.std.ModifyFrame(clip, clip, fail_at_3), **SMALL)
    with pytest.raises(vs.Error, match="a bad sector"):
        node.get_frame(2)
    whole = core.clinic.KNLMeansCL(clip, **SMALL)
    assert np.array_equal(node.get_frame(1)[0], whole.get_frame(1)[0])


def test_vspipe_writes_the_frames_or_says_why_not(tmp_path):
    script = tmp_path / "script.vpy"
    script.write_text(
        "import clips, vapoursynth as vs\n"
        f"vs.core.clinic.KNLMeansCL(clips.scene(vs.GRAY8), **{SMALL}).set_output()\n"
    )

    def vspipe(**settings):
        return subprocess.run(
            [Path(sys.executable).with_name("vspipe"), script, "-"],
            env=os.environ | settings | {"PYTHONPATH": Path(__file__).parent},
            capture_output=True,
            check=False,
        )

    [expected] = clips.planes(core.clinic.KNLMeansCL(clips.scene(vs.GRAY8), **SMALL))
    piped = vspipe()
    assert (piped.returncode, piped.stdout) == (0, expected.tobytes()), piped.stderr

    (tmp_path / "none").mkdir()
    no_driver = {"OCL_ICD_VENDORS": f"{tmp_path}/none/", "OCL_ICD_FILENAMES": ""}
    refused = vspipe(**no_driver)
    assert refused.returncode == 1
    assert b"clinic.KNLMeansCL: no OpenCL driver offers a device" in refused.stderr
