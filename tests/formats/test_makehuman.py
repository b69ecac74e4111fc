"""Assets as MakeHuman, MPFB2 and their users really lay them out."""

import numpy as np
import pytest
from PIL import Image

from shellsplat import ShellsplatError
from shellsplat.formats.makehuman import linked_files, read_asset, read_hidden_skin, read_obj

RED = (1, 0, 0, 1)


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content)
    else:
        Image.fromarray(np.array(content, np.uint8)).save(path)


@pytest.fixture
def asset(tmp_path):
    """Writes a shirt's .mhclo with further lines, and other files by their paths from its folder."""
    folder = tmp_path / "downloads" / "clothes" / "shirt"

    def write(lines, files):
        _write(folder / "shirt.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n")
        _write(folder / "shirt.mhclo", f"obj_file shirt.obj\nverts 0\n0\n1\n2\n{lines}\n")
        for name, content in files.items():
            _write(folder / name, content)
        return folder / "shirt.mhclo"

    return write


def _texture(path):
    return read_asset(path, np.eye(3))[1]


@pytest.mark.parametrize(
    ("line", "material", "named", "texture"),
    [
        ("material ../materials/red.mhmat", "../materials/red.mhmat", "red.png", "../materials/red.png"),
        ("material ..\\Materials\\Red.mhmat", "../materials/red.mhmat", "../textures/a.png", "../textures/a.png"),
        ("Material looks/red.mhmat", "looks/red.mhmat", "../red.png", "red.png"),
        ("material red.mhmat", "red.mhmat", "C:\\Users\\me\\RED.png", "maps/red.png"),
        ("", "red.mhmat", "red.png", "red.png"),
    ],
)
def test_materials_and_textures_are_found(asset, line, material, named, texture):
    path = asset(line, {material: f"diffuseTexture {named}\naomapTexture lost.png", texture: [[(255, 0, 0)]]})
    assert np.array_equal(_texture(path), [[RED]])
    assert linked_files(path)[1:] == [(path.parent / name).resolve() for name in (material, texture)]


def test_without_a_material_it_is_grey(asset):
    assert np.allclose(_texture(asset("", {})), (0.8, 0.8, 0.8, 1))


@pytest.mark.parametrize("place", ["../a.png", "../photos/a.png", "../../textures/a.png", "../../../a.png"])
@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_the_users_other_pictures_stay_out(asset, place, way):
    path = asset("material a.mhmat", {place: [[(255, 0, 0)]]})
    picture = (path.parent / place).resolve()
    if way == "link":
        path.with_name("link.png").symlink_to(picture)
    named = {"relative": place, "absolute": picture, "link": "link.png"}[way]
    _write(path.with_name("a.mhmat"), f"diffuseTexture {named}")
    with pytest.raises(ShellsplatError, match=r"it needs .*png, which is not in its folder"):
        _texture(path)


@pytest.mark.parametrize("key", ["DIFFUSETEXTURE", "albedoTexture", "basecolorTexture", "diffuseMapTexture"])
def test_keys_in_any_case_and_mpfb2s_names(asset, key):
    path = asset("material a.mhmat", {"a.mhmat": f"{key} a.png", "a.png": [[(255, 0, 0)]]})
    assert np.array_equal(_texture(path), [[RED]])


@pytest.mark.parametrize("color", ["diffuseTexture a.png", "DiffuseColor 1 0 0"])
def test_an_opacity_map_cuts_out(asset, color):
    files = {"a.mhmat": f"{color}\nopacitymapTexture b.png", "a.png": [[(255, 0, 0)] * 2], "b.png": [[255, 0]]}
    assert np.array_equal(_texture(asset("material a.mhmat", files)), [[RED, (1, 0, 0, 0)]])


def test_deleted_vertices_are_read_as_ranges(asset):
    path = asset("delete_verts\n4 - 6 9\n11-12 20 - 30", {})
    assert read_hidden_skin(path) == ((4, 6), (9, 9), (11, 12), (20, 30))
    assert len(read_asset(path, np.eye(3))[0].vertices) == 3


@pytest.mark.parametrize("grey", [0, 255])
def test_an_opacity_map_may_be_in_alpha(asset, grey):
    files = {"a.mhmat": "diffuseColor 1 0 0\nopacitymapTexture b.png", "b.png": [[(grey, 255), (grey, 0)]]}
    assert np.array_equal(_texture(asset("material a.mhmat", files)), [[RED, (1, 0, 0, 0)]])


def test_negative_indices_count_back_from_their_face(tmp_path):
    triangle = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt {0} {0}\nf -3/-1 -2/-1 -1/-1\n"
    _write(tmp_path / "a.obj", triangle.format(0) + triangle.format(1))
    mesh = read_obj(tmp_path / "a.obj")
    assert mesh.faces.tolist() == [[0, 1, 2], [3, 4, 5]]
    assert mesh.uvs.mean(axis=(1, 2)).tolist() == [0, 1]
