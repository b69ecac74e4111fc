"""No output replaces a file of another kind."""

import json

import numpy as np
import pytest

import shellsplat
from shellsplat import ShellsplatError
from shellsplat.core.kinds import check_avatar_target
from shellsplat.core.writing import write_bytes
from shellsplat.importing.bake import bake
from shellsplat.importing.encoding import train

_SPLAT = shellsplat.Gaussians(*(np.ones(shape, "f") for shape in ((1, 3), (1, 4), (1, 3), 1, (1, 3))))


@pytest.mark.parametrize("name", ["a.ply", "a.png", "a.blend"])
def test_an_avatar_does_not_take_the_name_of_another_kind(avatar, tmp_path, name):
    with pytest.raises(ShellsplatError, match=r"ends in \.npz"):
        avatar.save(tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["a.ply", "a.spz", "a.png", "a.mp4"])
@pytest.mark.parametrize("content", [b"PK\x03\x04", b"BLENDER-v405"])
def test_a_misnamed_file_stays(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ShellsplatError, match="not what its name says"):
        write_bytes(tmp_path / name, b"later")


def test_a_link_is_followed_only_to_its_own_kind(tmp_path):
    (tmp_path / "a.png").symlink_to("b.blend")
    (tmp_path / "c.png").symlink_to("d.PNG")
    with pytest.raises(ShellsplatError, match=r"link to b\.blend"):
        write_bytes(tmp_path / "a.png", b"later")
    write_bytes(tmp_path / "c.png", b"later")
    assert (tmp_path / "d.PNG").read_bytes() == b"later"


def test_a_cut_avatar_is_replaced_and_a_cut_motion_is_not(avatar_file, tmp_path):
    np.savez(tmp_path / "motion.npz", poses=np.zeros((3, 72)))
    for name, whole in (("a.npz", avatar_file), ("b.npz", tmp_path / "motion.npz")):
        (tmp_path / name).write_bytes(whole.read_bytes()[:-40])
    check_avatar_target(tmp_path / "a.npz")
    with pytest.raises(ShellsplatError, match="not an avatar"):
        check_avatar_target(tmp_path / "b.npz")


def test_splats_with_a_mesh_stay(tmp_path):
    for name in ("a.gltf", "a.glb", "a.ply") * 2:
        shellsplat.export(_SPLAT, tmp_path / name)
    scene = json.loads((tmp_path / "a.gltf").read_text())
    scene["meshes"].append({"primitives": [{"attributes": {"POSITION": 0}}]})
    text = json.dumps(scene).encode()
    (tmp_path / "a.gltf").write_bytes(text)
    (tmp_path / "a.glb").write_bytes(b"glTF" + bytes(8) + len(text).to_bytes(4, "little") + b"JSON" + text + bytes(8))
    (tmp_path / "a.ply").write_text("ply\nproperty float f_dc_0\nelement face 1\nend_header\n")
    for name in ("a.gltf", "a.glb", "a.ply"):
        with pytest.raises(ShellsplatError, match="a mesh besides"):
            shellsplat.export(_SPLAT, tmp_path / name)


def test_outputs_in_folders_leave_other_files(tmp_path):
    names = ("scene.blend", "film/CREDITS.txt", "film/bake.json", "bake/body.safetensors", "bake/items/a.npz")
    for name in names:
        write_bytes(tmp_path / name, b"{}")
    for write in (train, shellsplat.import_checkpoint):
        for output, cause in (("scene.blend", "is a file"), ("film", "CREDITS"), ("bake", "holds a bake")):
            with pytest.raises(ShellsplatError, match=cause):
                write(tmp_path / "input", tmp_path / output)
    for output, cause in (("film", "not be replaced"), ("bake", "a model's body")):
        with pytest.raises(ShellsplatError, match=cause):
            bake(tmp_path, tmp_path / output, tmp_path)
    with pytest.raises(ShellsplatError, match="not be replaced"):
        shellsplat.Thresholds().save(tmp_path / "film/bake.json", "")
    assert {(tmp_path / name).read_bytes() for name in names} == {b"{}"}
