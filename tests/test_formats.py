import gzip
import io
import json
import shutil
import struct

import av
import numpy as np
import OpenEXR
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import shellsplat
from shellsplat import ShellsplatError
from shellsplat.core.files import writing
from shellsplat.core.packing import pack, unpack
from shellsplat.loading import DEFAULT_MODEL


def test_an_avatar_file_holds_the_whole_avatar(model, avatar, avatar_file, walk):
    loaded, donor = shellsplat.load_avatar(avatar_file), model.generate(2)
    assert (loaded.origin, loaded.outfit, loaded.credits) == (avatar.origin, avatar.outfit, avatar.credits)
    assert np.array_equal(shellsplat.render(loaded, walk[4], (64, 64)), shellsplat.render(avatar, walk[4], (64, 64)))
    assert np.array_equal(loaded.redress(donor).posed().means, avatar.redress(donor).posed().means)


@given(st.data())
def test_a_damaged_avatar_is_drawn_or_refused(avatar_file, tmp_path, data):
    arrays = dict(np.load(avatar_file))
    name = data.draw(st.sampled_from(sorted(arrays)))
    damages = [
        lambda a: a.ravel()[: a.size // 2],
        lambda a: a * np.nan,
        lambda a: a.astype(int) + 10**6,
        lambda a: -1 - a.astype(int),
        lambda a: np.array("text"),
    ]
    arrays[name] = data.draw(st.sampled_from(damages))(arrays[name])
    np.savez(tmp_path / "a.npz", **arrays)
    try:
        loaded = shellsplat.load_avatar(tmp_path / "a.npz")
    except ShellsplatError as error:
        assert "a.npz" in str(error)
    else:
        assert np.isfinite(shellsplat.render(loaded.without("hat"), shellsplat.POSES["relaxed"], (16, 16))).all()


@pytest.mark.parametrize("size", [0, 10, 100_000])
def test_a_cut_avatar_file_is_refused(avatar_file, tmp_path, size):
    (tmp_path / "a.npz").write_bytes(avatar_file.read_bytes()[:size])
    with pytest.raises(ShellsplatError, match="as an avatar"):
        shellsplat.load_avatar(tmp_path / "a.npz")


def test_newer_versions_and_pickles_are_refused(tmp_path):
    np.savez(tmp_path / "new.npz", format_version=99)
    np.savez(tmp_path / "pickle.npz", format_version=1, description=np.array([{}], object))
    (tmp_path / "model.json").write_text('{"format_version": 99}')
    with pytest.raises(ShellsplatError, match="update Shellsplat"):
        shellsplat.load_avatar(tmp_path / "new.npz")
    with pytest.raises(ShellsplatError, match="update Shellsplat"):
        shellsplat.load_model(tmp_path)
    with pytest.raises(ShellsplatError, match="allow_pickle"):
        shellsplat.load_avatar(tmp_path / "pickle.npz")


@pytest.mark.parametrize("name", ["model.json", "body.safetensors", "generator.safetensors"])
def test_a_cut_model_file_is_named(tmp_path, name):
    folder = shutil.copytree(DEFAULT_MODEL, tmp_path / "model")
    (folder / name).write_bytes((folder / name).read_bytes()[:5000])
    with pytest.raises(ShellsplatError, match=name):
        shellsplat.load_model(folder)


def test_ply_is_y_down_with_log_scales_and_logits(avatar, walk, tmp_path):
    import gsply

    shellsplat.export(avatar, tmp_path / "a.PLY", walk[3], credits=True)
    found, wanted = gsply.plyread(tmp_path / "a.PLY"), avatar.posed(walk[3])
    assert np.allclose(found.means, wanted.means[:, [0, 2, 1]] * (1, -1, 1))
    assert np.allclose(np.exp(found.scales), wanted.scales, rtol=1e-4)
    assert np.allclose(1 / (1 + np.exp(-found.opacities)), wanted.opacities, atol=1e-4)
    assert np.allclose(0.5 + 0.28209479 * found.sh0, wanted.colors, atol=1e-5)
    assert avatar.credits[0]["title"] in (tmp_path / "a.credits.txt").read_text("utf-8")


def test_spz_is_version_3_and_y_up(avatar, tmp_path):
    import gsply

    shellsplat.export(avatar, tmp_path / "a.spz")
    magic, version, count = struct.unpack_from("<4sII", gzip.decompress((tmp_path / "a.spz").read_bytes()))
    assert (magic, version, count) == (b"NGSP", 3, len(avatar.posed()))
    assert (
        np.abs(gsply.read_spz(tmp_path / "a.spz").means - avatar.posed().means[:, [0, 2, 1]] * (1, 1, -1)).max() < 1e-4
    )


def test_gltf_declares_its_extension_and_colour_space(avatar, tmp_path):
    shellsplat.export(avatar, tmp_path / "a.gltf")
    content = json.loads((tmp_path / "a.gltf").read_text())
    (primitive,) = content["meshes"][0]["primitives"]
    assert primitive["extensions"]["KHR_gaussian_splatting"]["colorSpace"] == "srgb_rec709_display"
    assert {accessor["count"] for accessor in content["accessors"]} == {len(avatar.posed())}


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


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    (tmp_path / "a.txt").write_text("earlier")
    with pytest.raises(ShellsplatError, match="No space"), writing(tmp_path / "a.txt") as partial:
        partial.write_text("half")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@given(st.lists(st.integers(-(2**15), 2**15 - 1), min_size=2).filter(lambda values: len(values) % 2 == 0))
def test_packing_is_lossless(values):
    rows = np.array(values, np.int16).reshape(2, -1)
    assert np.array_equal(unpack(pack(rows), np.int16, 2), rows)
