import io

import av
import numpy as np
import OpenEXR
from PIL import Image

import shellsplat


def test_images_keep_colour_and_alpha(tmp_path):
    rgba = np.full((6, 8, 4), (0.5, 0.25, 1, 0.5), np.float32)
    shellsplat.write_image(tmp_path / "a.png", rgba)
    shellsplat.write_image(tmp_path / "a.exr", rgba)
    assert Image.open(io.BytesIO((tmp_path / "a.png").read_bytes())).getpixel((7, 5)) == (128, 64, 255, 128)
    assert np.allclose(
        OpenEXR.File(str(tmp_path / "a.exr")).channels()["RGBA"].pixels, (0.107, 0.0254, 0.5, 0.5), atol=1e-3
    )


def test_video_keeps_frames_rate_and_colour(tmp_path):
    shellsplat.write_video(tmp_path / "a.mp4", [np.full((33, 47, 4), (0.8, 0.2, 0.1, 1))] * 5, 24)
    with av.open(str(tmp_path / "a.mp4")) as file:
        frames = [frame.to_ndarray(format="rgb24", src_colorspace="ITU709") for frame in file.decode(video=0)]
        assert (len(frames), file.streams.video[0].average_rate) == (5, 24)
    assert np.abs(frames[2][10, 10] - np.array([204, 51, 26])).max() < 5
